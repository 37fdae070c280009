"""Upgrade format 1 to format 2: standard names, and explicit message states and jobs.

It creates the current schema. Before format 3 changes that, freeze a copy of it here.
"""

import sqlite3

from junkward.storage.schema import create_schema

# Each old table, and the new table that continues its AUTOINCREMENT sequence, if it has one.
_OLD_TABLES = {
    "models": None,
    "lessons": None,
    "spellings": None,
    "accounts": "accounts",
    "folders": "mailboxes",
    "messages": "messages",
    "places": "locations",
    "intents": None,
    "correspondence": None,
    "history": None,
}
_LABEL_SOURCES = {"by hand": "command", "found": "discovery", "kept": "retention"}
_REASONS = {
    "too few lessons": "too_few_examples",
    "on the block list": "block_list",
    "on the allow list": "allow_list",
    "you have written to the sender": "correspondent",
    "it replies to your message": "reply",
    "it looks wanted": "ham_in_junk",
    "the move was called off": "move_cancelled",
    "it is your own forward": "own_forward",
    "move": "user_move",
    "forward": "user_forward",
    "by hand": "user_command",
}
_COPY_STATEMENTS = (
    """INSERT INTO models (
        name, dataset_id, revision, fitted_revision, rejected_revision, rejection_message)
    SELECT name, lineage, revision, fitted_revision, refused_revision, refusal FROM old_models""",
    """INSERT INTO training_examples (
        id, model_name, fingerprint, is_spam, label_source, created_at,
        added_revision, label_revision, removed_revision, sender_hash, tokens)
    SELECT id, model, fingerprint, is_spam, convert_source(origin), taught_at,
        added, added, removed, sender, tokens
    FROM old_lessons""",
    """INSERT INTO token_texts (model_name, token, text)
    SELECT model, token, spelling FROM old_spellings""",
    """INSERT INTO accounts (
        id, name, login, initial_sync_at, has_inbox_report, last_sync_at,
        error_message, digest_period_start, pending_digest_id)
    SELECT id, name, login, contacted_at, surveyed, last_pass_at,
        fault, digest_from, pending_digest
    FROM old_accounts""",
    """INSERT INTO mailboxes (
        id, account_id, name, role, uidvalidity, uidnext, message_count, modseq,
        is_sync_complete, scanned_at, all_flags_fetched_at, newest_received_at)
    SELECT id, account, name, iif(role = 'filing', 'user', role), uidvalidity, uidnext,
        max(size, 0), modseq, size >= 0, looked_at, scanned_at, newest_at
    FROM old_folders""",
    """INSERT INTO messages (
        id, account_id, fingerprint, received_header_hash, server_id, message_id_hash,
        subject_hash, sender_hash, list_or_sender_hash, received_at, size,
        labeled_at, filter_acted, read_at, removed_at, last_junk_keyword,
        label_is_spam, label_source, kind, state)
    SELECT id, account, fingerprint, stamp, server_id, message_id,
        subject, sender, source, received_at, coalesce(sizes.size, 0),
        taught_at, acted, read_at, left_at, keyword,
        iif(taught = '', NULL, taught LIKE 'spam %'),
        iif(taught = '', NULL, convert_source(substr(taught, instr(taught, ' ') + 1))),
        CASE
            WHEN exempt AND subject != '' THEN 'training_forward'
            WHEN exempt THEN 'digest'
            WHEN own_writing THEN 'self_authored'
            ELSE 'normal'
        END,
        CASE
            WHEN side = '' THEN 'new'
            WHEN side = 'kept' AND rescued THEN 'restored'
            WHEN side = 'kept' AND task = 'judge' THEN 'pending_classification'
            WHEN side = 'kept' THEN 'retained'
            WHEN held_at > 0 THEN 'junk_held'
            WHEN rescued AND (taught LIKE 'ham %' OR id IN (SELECT message FROM old_intents))
                THEN 'pending_restore'
            WHEN task = 'review' THEN 'pending_review'
            ELSE 'junk'
        END
    FROM old_messages LEFT JOIN (SELECT message, max(size) AS size FROM old_places GROUP BY message)
        AS sizes ON sizes.message = id""",
    """INSERT INTO jobs (message_id, kind, argument, created_at)
    SELECT id, 'train', '', taught_at FROM old_messages WHERE owes_lesson
    UNION ALL SELECT id, 'set_keyword', owed_keyword, 0 FROM old_messages WHERE owed_keyword != ''
    UNION ALL SELECT id, 'process_forward', '', taught_at FROM old_messages
        WHERE task = 'forward'""",
    # Format 1 kept the previous label only for a held message.
    """INSERT INTO label_changes (
        message_id, move_kind, previous_is_spam, previous_source, changed_at)
    SELECT id, 'to_junk', 0, convert_source(substr(taught, 5)), turned_at FROM old_messages
    WHERE held_at > 0 AND taught LIKE 'ham %'""",
    """INSERT INTO locations (id, mailbox_id, uid, message_id, flags, size, restore_candidate_at)
    SELECT id, folder, uid, message, flags, size, after_junk FROM old_places""",
    """INSERT INTO move_operations (
        source_location_id, account_id, message_id, target_name, is_to_junk, size,
        copy_location_id, status)
    SELECT place, account, message, target, to_junk, size, max(copy, 0),
        CASE
            WHEN copy < 0 THEN 'cancelled'
            WHEN copy > 0 THEN 'copied'
            WHEN sent THEN 'copy_sent'
            ELSE 'pending'
        END
    FROM old_intents""",
    "INSERT INTO correspondence (account_id, hash) SELECT account, digest FROM old_correspondence",
    """INSERT INTO history (
        id, account_id, message_id, fingerprint, created_at, sender, subject, mailbox_name,
        score, verdict, action, reason, contributions, sender_address, search_text)
    SELECT id, account, message, fingerprint, at, sender, subject, folder,
        score, verdict, action, iif(action = 'undone', 'undo', convert_rule(rule)), reasons,
        parse_address(sender), fold_text(sender || ' ' || subject)
    FROM old_history ORDER BY id""",
)


def convert_label_source(origin: str) -> str:
    return _LABEL_SOURCES.get(origin, origin)


def migrate_store(connection: sqlite3.Connection) -> None:
    from junkward.mail.addresses import parse_sender_address
    from junkward.mail.folding import fold_search_text

    connection.create_function("parse_address", 1, parse_sender_address)
    connection.create_function("fold_text", 1, fold_search_text)
    connection.create_function("convert_source", 1, convert_label_source)
    connection.create_function("convert_rule", 1, lambda rule: _REASONS.get(rule, "score"))
    index_query = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    for (index_name,) in connection.execute(index_query).fetchall():
        connection.execute(f'DROP INDEX "{index_name}"')
    for table in _OLD_TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_schema(connection)
    for old_table, new_table in _OLD_TABLES.items():
        # History entries and move operations refer to deleted rows, whose ids must not be reused.
        if new_table:
            query = "UPDATE sqlite_sequence SET name = ? WHERE name = ?"
            connection.execute(query, [new_table, f"old_{old_table}"])
    for statement in _COPY_STATEMENTS:
        connection.execute(statement)
    for table in _OLD_TABLES:
        connection.execute(f"DROP TABLE old_{table}")
