"""The tables of the current store format."""

import sqlite3

FORMAT_VERSION = 2
# The condition of the partial index history_for_review. A query must repeat it exactly.
MAY_NEED_REVIEW = """is_latest AND (action = 'reported'
    OR score >= 0.2 AND (score < 0.99 OR action IN ('kept', 'would move')))"""

_STATEMENTS = (
    """CREATE TABLE models (
        name TEXT PRIMARY KEY,
        dataset_id INTEGER NOT NULL,  -- ties a model file to these examples
        revision INTEGER NOT NULL DEFAULT 0,  -- incremented by each change of examples
        fitted_revision INTEGER NOT NULL DEFAULT 0,
        rejected_revision INTEGER NOT NULL DEFAULT 0,
        rejection_message TEXT NOT NULL DEFAULT ''
    )""",
    """CREATE TABLE training_examples (
        id INTEGER PRIMARY KEY,
        model_name TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        is_spam INTEGER NOT NULL,
        label_source TEXT NOT NULL,
        created_at REAL NOT NULL,
        added_revision INTEGER NOT NULL,
        removed_revision INTEGER,  -- the row stays until no fitted model counts it
        label_revision INTEGER NOT NULL,  -- unlike added_revision, new features do not change it
        feature_version INTEGER NOT NULL DEFAULT 1,
        sender_hash TEXT NOT NULL,
        identity_hash TEXT NOT NULL DEFAULT '',
        name_hash TEXT NOT NULL DEFAULT '',
        sender_domain TEXT NOT NULL DEFAULT '',
        authentication TEXT NOT NULL DEFAULT 'unknown',
        is_relayed INTEGER NOT NULL DEFAULT 0,
        has_verified_relay INTEGER NOT NULL DEFAULT 0,
        stream TEXT NOT NULL DEFAULT '',
        target_hashes TEXT NOT NULL DEFAULT '',
        tokens BLOB NOT NULL  -- sorted little-endian uint32 hashes
    )""",
    """CREATE UNIQUE INDEX examples_by_fingerprint ON training_examples (model_name, fingerprint)
        WHERE removed_revision IS NULL""",
    """CREATE INDEX examples_by_class ON training_examples (model_name, is_spam)
        WHERE removed_revision IS NULL""",
    "CREATE INDEX examples_by_addition ON training_examples (model_name, added_revision)",
    """CREATE INDEX examples_by_removal ON training_examples (model_name, removed_revision)
        WHERE removed_revision IS NOT NULL""",
    """CREATE INDEX examples_by_spam_sender ON training_examples (model_name, sender_hash)
        WHERE is_spam AND removed_revision IS NULL""",
    # It covers the sender history, which then reads no token blobs.
    """CREATE INDEX examples_by_sender ON training_examples (model_name, identity_hash, is_spam,
        sender_hash, name_hash, sender_domain, authentication, is_relayed, has_verified_relay,
        stream, label_source, label_revision, removed_revision) WHERE removed_revision IS NULL""",
    """CREATE INDEX examples_by_version ON training_examples (model_name, feature_version)
        WHERE removed_revision IS NULL""",
    """CREATE TABLE authserv_counts (
        account_id INTEGER NOT NULL,  -- no foreign key: 0 stands for mail in files
        authserv_id TEXT NOT NULL,
        count REAL NOT NULL,
        PRIMARY KEY (account_id, authserv_id)
    ) WITHOUT ROWID""",
    """CREATE TABLE token_texts (
        model_name TEXT NOT NULL,
        token INTEGER NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (model_name, token)
    ) WITHOUT ROWID""",
    """CREATE TABLE accounts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        login TEXT NOT NULL,
        initial_sync_at REAL NOT NULL DEFAULT 0,
        has_inbox_report INTEGER NOT NULL DEFAULT 0,
        last_sync_at REAL NOT NULL DEFAULT 0,
        clock_jumped_at REAL NOT NULL DEFAULT 0,
        has_hold_alert INTEGER NOT NULL DEFAULT 0,
        error_message TEXT NOT NULL DEFAULT '',
        digest_period_start REAL NOT NULL DEFAULT 0,
        pending_digest_id INTEGER NOT NULL DEFAULT 0,
        UNIQUE (name, login)
    )""",
    """CREATE TABLE mailboxes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
        name TEXT NOT NULL,
        role TEXT NOT NULL,
        uidvalidity INTEGER NOT NULL,
        uidnext INTEGER NOT NULL,
        message_count INTEGER NOT NULL,
        modseq INTEGER NOT NULL,
        is_sync_complete INTEGER NOT NULL,
        scanned_at REAL NOT NULL,
        all_flags_fetched_at REAL NOT NULL,
        newest_received_at REAL NOT NULL,
        has_unobserved_junk INTEGER NOT NULL DEFAULT 0,
        filtered_below_uid INTEGER NOT NULL DEFAULT 0,
        UNIQUE (account_id, name)
    )""",
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
        fingerprint TEXT NOT NULL,
        received_header_hash TEXT NOT NULL,
        server_id TEXT NOT NULL,
        message_id_hash TEXT NOT NULL,
        subject_hash TEXT NOT NULL,
        sender_hash TEXT NOT NULL,
        list_or_sender_hash TEXT NOT NULL,
        received_at REAL NOT NULL,
        size INTEGER NOT NULL,
        state TEXT NOT NULL DEFAULT 'new',
        kind TEXT NOT NULL,
        label_is_spam INTEGER,
        label_source TEXT,
        labeled_at REAL NOT NULL DEFAULT 0,
        filter_acted INTEGER NOT NULL DEFAULT 0,
        read_at REAL NOT NULL DEFAULT 0,
        removed_at REAL NOT NULL DEFAULT 0,
        last_junk_keyword TEXT NOT NULL DEFAULT '',
        effective_verdict TEXT
    )""",
    "CREATE INDEX messages_by_fingerprint ON messages (account_id, fingerprint)",
    "CREATE INDEX messages_by_server_id ON messages (account_id, server_id) WHERE server_id != ''",
    """CREATE INDEX messages_by_waiting_state ON messages (account_id, state)
        WHERE state IN (
            'pending_classification', 'pending_review', 'junk_held', 'restored_held')""",
    "CREATE INDEX messages_by_removal ON messages (account_id, removed_at) WHERE removed_at > 0",
    """CREATE TABLE locations (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        mailbox_id INTEGER NOT NULL REFERENCES mailboxes ON DELETE CASCADE,
        uid INTEGER NOT NULL,
        message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        flags TEXT NOT NULL,
        size INTEGER NOT NULL,
        restore_candidate_at REAL NOT NULL,
        UNIQUE (mailbox_id, uid)
    )""",
    "CREATE INDEX locations_by_message ON locations (message_id)",
    "CREATE INDEX restore_candidates ON locations (message_id) WHERE restore_candidate_at",
    """CREATE TABLE jobs (
        message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        kind TEXT NOT NULL,
        argument TEXT NOT NULL,
        created_at REAL NOT NULL,
        PRIMARY KEY (message_id, kind)
    ) WITHOUT ROWID""",
    """CREATE TABLE label_changes (
        message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
        move_kind TEXT NOT NULL,
        previous_is_spam INTEGER,
        previous_source TEXT,
        changed_at REAL NOT NULL
    )""",
    """CREATE TABLE move_operations (
        source_location_id INTEGER PRIMARY KEY,  -- no foreign key: it outlives that location
        account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
        message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        target_name TEXT NOT NULL,
        is_to_junk INTEGER NOT NULL,
        size INTEGER NOT NULL,
        status TEXT NOT NULL,
        copy_location_id INTEGER NOT NULL
    )""",
    "CREATE INDEX move_operations_by_message ON move_operations (message_id)",
    """CREATE TABLE correspondence (
        account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
        hash TEXT NOT NULL,  -- of a recipient's address, or of a sent message's Message-ID
        sent_message_id INTEGER NOT NULL DEFAULT 0,  -- no foreign key: it outlives that message
        PRIMARY KEY (account_id, hash, sent_message_id)
    ) WITHOUT ROWID""",
    """CREATE TABLE sent_texts (
        message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
        message_id_hash TEXT NOT NULL,
        sent_at REAL NOT NULL,
        tokens BLOB NOT NULL
    )""",
    "CREATE INDEX sent_texts_by_hash ON sent_texts (message_id_hash)",
    """CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        account_id INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
        message_id INTEGER NOT NULL,  -- no foreign key: it outlives that message
        fingerprint TEXT NOT NULL,
        created_at REAL NOT NULL,
        sender TEXT NOT NULL,
        sender_address TEXT NOT NULL,
        subject TEXT NOT NULL,
        search_text TEXT NOT NULL,  -- the sender and the subject, folded
        mailbox_name TEXT NOT NULL,
        score REAL NOT NULL,
        verdict TEXT NOT NULL,
        action TEXT NOT NULL,
        reason TEXT NOT NULL,
        contributions BLOB NOT NULL,
        is_latest INTEGER NOT NULL DEFAULT 1,  -- among the entries of its message
        message_count INTEGER NOT NULL DEFAULT 1  -- above 1 for an import
    )""",
    "CREATE INDEX history_by_time ON history (created_at)",
    "CREATE INDEX history_by_fingerprint ON history (fingerprint)",
    "CREATE INDEX history_by_message ON history (message_id)",
    "CREATE INDEX history_by_sender ON history (sender_address)",
    # These three cover the dashboard's counts, queue and search, which then read no contributions.
    """CREATE INDEX history_by_action ON history (action, created_at, is_latest, message_id)
        WHERE action != 'kept'""",
    f"""CREATE INDEX history_for_review ON history (id, message_id, action, reason, score,
        is_latest) WHERE {MAY_NEED_REVIEW}""",
    """CREATE INDEX history_for_search ON history (id, account_id, message_id, action, reason,
        verdict, search_text, is_latest) WHERE is_latest""",
    """CREATE TRIGGER supersede_history_entries AFTER INSERT ON history BEGIN
        UPDATE history SET is_latest = 0
        WHERE message_id = new.message_id AND +fingerprint = new.fingerprint AND id < new.id;
    END""",
)


def create_schema(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
