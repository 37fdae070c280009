"""Copy a store that other processes may have open."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from junkward.storage.errors import translate_errors
from junkward.util.files import open_private_file


def copy_store(source_path: Path, target_path: Path) -> None:
    """It is one transaction on each side, so an interruption leaves the target as it was."""
    # Closing any descriptor of an open store would release SQLite's locks on it.
    if not target_path.exists():
        os.close(open_private_file(target_path, os.O_CREAT))
    with (
        translate_errors(source_path),
        closing(sqlite3.connect(source_path)) as source,
        closing(sqlite3.connect(target_path)) as target,
    ):
        source.backup(target)


def copy_filtered_uids(source_path: Path, target_path: Path) -> None:
    """Record in the target how far the source has filtered each Inbox that both of them track."""
    with translate_errors(source_path), closing(sqlite3.connect(target_path)) as target:
        target.execute("ATTACH ? AS source", [str(source_path)])
        with target:
            target.execute(
                """UPDATE main.mailboxes AS mailbox SET filtered_below_uid = coalesce((
                    SELECT max(coalesce(min(pending.uid), other.uidnext), other.filtered_below_uid)
                    FROM main.accounts JOIN source.accounts AS same USING (name, login)
                    JOIN source.mailboxes AS other ON other.account_id = same.id
                    LEFT JOIN source.locations AS pending ON pending.mailbox_id = other.id
                        AND pending.message_id IN (SELECT id FROM source.messages
                            WHERE state = 'pending_classification')
                    WHERE accounts.id = mailbox.account_id AND other.name = mailbox.name
                        AND other.uidvalidity = mailbox.uidvalidity), 0)
                WHERE role = 'inbox'"""
            )
