import os

import pytest

from junkward.config import system_keyring
from junkward.config.system_keyring import CredentialError, read_secret, write_secret
from tests.support.installation import PROJECT_ROOT


def install_file_keyring(monkeypatch, directory):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.support.file_keyring.FileKeyring")
    monkeypatch.setenv("PYTHONPATH", str(PROJECT_ROOT), prepend=os.pathsep)
    monkeypatch.setenv("TEST_KEYRING", str(directory))


def test_keyring_that_starts_later_is_found(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    with pytest.raises(CredentialError, match="missing or locked"):
        read_secret("home")
    install_file_keyring(monkeypatch, tmp_path)
    write_secret("home", "mật khẩu")
    assert read_secret("home") == "mật khẩu"


def test_keyring_that_blocks_times_out(monkeypatch, tmp_path):
    install_file_keyring(monkeypatch, tmp_path)
    monkeypatch.setattr(system_keyring, "TIMEOUT_SECONDS", 1)
    os.mkfifo(tmp_path / "junkward-home")
    with pytest.raises(CredentialError, match="no response in 1 s"):
        read_secret("home")
