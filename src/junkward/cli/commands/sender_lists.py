"""`allow` and `block`."""

from argparse import Namespace

from junkward.cli import output
from junkward.cli.environment import open_store
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.domain.history import is_short_id
from junkward.domain.sender_lists import SenderList
from junkward.services import sender_lists
from junkward.services.serializers import serialize_list_entry
from junkward.storage.history import HistoryRepository
from junkward.util.errors import UsageError


def edit_list(options: Namespace) -> None:
    path, sender_list = Paths.from_environment().config_file, SenderList(options.sender_list)
    if not options.entries:
        if options.remove:
            raise UsageError(f"Give the entries to remove. `junkward {sender_list}` shows them.")
        items = sender_lists.get_entries(load_settings(path), sender_list, options.account)
        _print_entries(sender_list, items, as_json=options.json)
        return
    will_block = sender_list is SenderList.BLOCK and not options.remove
    texts = [_resolve_id(text, will_block=will_block) for text in options.entries]
    edit = sender_lists.remove_entries if options.remove else sender_lists.add_entries
    print_text = output.print_notice if options.json else output.print_line
    for line in edit(path, sender_list, texts, options.account):
        print_text(line)
    if not options.remove:
        command = "sweep" if will_block else "undo ID"
        print_text(f"That applies to new mail. For mail that is already here: junkward {command}")


def _resolve_id(text: str, *, will_block: bool) -> str:
    if not is_short_id(text):
        return text
    database, settings = open_store()
    history = HistoryRepository(database)
    (entry,) = history.find_decisions(history.find_by_short_id(text)[:1])
    return sender_lists.get_sender_entry(entry, settings, will_block=will_block)


def _print_entries(
    sender_list: SenderList, items: list[sender_lists.ListEntry], *, as_json: bool
) -> None:
    if as_json:
        output.print_json(map(serialize_list_entry, items))
        return
    for _, entry, account_name in items:
        output.print_line(f"{entry}  (only {account_name})" if account_name else entry)
    if not items:
        output.print_notice(f"The list is empty. Add to it with `junkward {sender_list} ENTRY`.")
