"""Every command and flag of release 0.1.0. The names are written out so that a rename fails."""

import re

import pytest

from junkward.cli.main import main

LABELED_PATHS = "--spam --ham"
FLAGS_BY_COMMAND = {
    "demo": "--dashboard --port --no-browser",
    "run": "--once --log-file",
    "status": "--json",
    "doctor": "--json --account",
    "service": "install uninstall status",
    "repair": "",
    "completion": "bash zsh fish tcsh",
    "setup": "--address --name --host --port --security tls starttls none --ca-file --user "
    "--junk-folder --password-command --password-stdin --password-file --auth password microsoft "
    "google --client-id --client-secret --oauth-url --device-code --mode move flag watch "
    "--service --no-service --yes",
    "log": "--json --account --text --search --verdict spam unsure ham --since --until --limit",
    "explain": "--json --account",
    "digest": "--json --account --since",
    "dashboard": "--port --no-browser",
    "sweep": "--json --account --yes -y",
    "undo": "--json --account --since --teach --yes -y",
    "held": "--account --learn --discard",
    "forget": "--all --yes -y",
    "train": f"--account {LABELED_PATHS}",
    "classify": "--json --account",
    "refit": "--account --force",
    "tokens": "--json --account --limit --csv",
    "evaluate": f"--json --account {LABELED_PATHS} --experiment replay paper slides backtest "
    "--condition clean as-used noisy sparse --folds --first --words --threshold --results --plot",
}


@pytest.mark.parametrize("command", FLAGS_BY_COMMAND)
def test_command_accepts_its_documented_flags(command, capsys):
    with pytest.raises(SystemExit) as exit_info:
        main([command, "--help"])

    assert exit_info.value.code == 0
    help_words = set(re.findall(r"[\w-]+", capsys.readouterr().out))
    assert {command, *FLAGS_BY_COMMAND[command].split()} <= help_words


def test_home_flag_and_environment_variable_select_the_state_directory(
    empty_installation, trained_installation
):
    assert empty_installation.run_json("status")[0]["lessons"]["spam"] == 0
    assert trained_installation.run_json("status")[0]["lessons"]["spam"] > 0
    for arguments in (
        ["--home", trained_installation.directory, "status"],
        ["status", "--home", trained_installation.directory],
    ):
        assert empty_installation.run_json(*arguments) == trained_installation.run_json("status")


def test_version_flag_prints_the_program_name(empty_installation):
    assert re.fullmatch(
        r"junkward \d+\.\d+\.\d+\S*\n", empty_installation.run_command("--version").stdout
    )


def test_exit_status_is_2_for_a_usage_error_and_1_for_other_errors(empty_installation):
    assert (
        "does not exist"
        in empty_installation.run_command(
            "classify", empty_installation.directory / "absent", status=2
        ).stderr
    )
    assert "10 more ham" in empty_installation.run_command("refit", status=1).stderr
