"""Start at login, through systemd, launchd or Task Scheduler."""

import getpass
import os
import plistlib
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.sax.saxutils import escape

import platformdirs

from junkward.config.paths import HOME_VARIABLE, Paths
from junkward.util.errors import JunkwardError
from junkward.util.files import create_private_directory, write_atomically

BOOTSTRAP_ATTEMPTS, BOOTSTRAP_RETRY_SECONDS = 20, 0.5


class ServiceManager:
    executable: str

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._log_path = paths.state_directory / "junkward.log"

    @property
    def definition_path(self) -> Path:
        raise NotImplementedError

    @property
    def log_instructions(self) -> str:
        return f"Its log is {self._log_path}."

    def build_definition(self) -> bytes:
        raise NotImplementedError

    def is_available(self) -> bool:
        return shutil.which(self.executable) is not None

    def is_active(self) -> bool:
        """Return True if the manager has loaded the service. Its file alone does not show that."""
        raise NotImplementedError

    def install(self) -> None:
        create_private_directory(self._paths.state_directory)
        with write_atomically(self.definition_path) as file:
            file.write(self.build_definition())
        self._start_service()

    def uninstall(self) -> None:
        self._stop_service()
        self.definition_path.unlink()

    def _start_service(self) -> None:
        raise NotImplementedError

    def _stop_service(self) -> None:
        raise NotImplementedError

    def _get_arguments(self, *, with_log_file: bool) -> list[str]:
        home = ["--home", str(self._paths.state_directory)] if os.environ.get(HOME_VARIABLE) else []
        log_file = ["--log-file", str(self._log_path)] if with_log_file else []
        return ["-P", "-m", "junkward", *home, "run", *log_file]

    def _run_command(self, *arguments: str, check: bool = True) -> bool:
        try:
            result = subprocess.run(  # noqa: S603
                [self.executable, *arguments], capture_output=True, timeout=60, check=False
            )
            error_message = result.returncode and (
                result.stderr.decode(errors="replace").strip() or f"status {result.returncode}"
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            error_message = str(error)
        if error_message and check:
            raise JunkwardError(
                f"Wrote {self.definition_path}, but {self.executable} could not start it: "
                f"{error_message}. Run this from your own login session, or have another "
                "supervisor start `junkward run`."
            )
        return not error_message


class Systemd(ServiceManager):
    executable = "systemctl"

    @property
    def definition_path(self) -> Path:
        return platformdirs.user_config_path("systemd") / "user/junkward.service"

    @property
    def log_instructions(self) -> str:
        return (
            "Log: `journalctl --user -u junkward`. On a server, also run `loginctl enable-linger`."
        )

    def is_available(self) -> bool:
        return self._run_command("--user", "show-environment", check=False)

    def is_active(self) -> bool:
        return self._run_command("--user", "is-active", self.definition_path.name, check=False)

    def build_definition(self) -> bytes:
        words = [sys.executable, *self._get_arguments(with_log_file=False)]
        command = " ".join(_quote_for_systemd(word).replace("$", "$$") for word in words)
        environment = " ".join(
            _quote_for_systemd(f"{name}={value}") for name, value in _get_environment().items()
        )
        return (
            "[Unit]\nDescription=junkward spam filter\n\n"
            f"[Service]\nExecStart={command}\nEnvironment={environment}\n"
            "Restart=on-failure\nRestartSec=30\nRestartPreventExitStatus=2\nUMask=0077\n\n"
            "[Install]\nWantedBy=default.target\n"
        ).encode()

    def _start_service(self) -> None:
        self._run_command("--user", "daemon-reload")
        self._run_command("--user", "enable", self.definition_path.name)
        self._run_command("--user", "restart", self.definition_path.name)

    def _stop_service(self) -> None:
        self._run_command("--user", "disable", "--now", self.definition_path.name, check=False)


class Launchd(ServiceManager):
    executable = "launchctl"

    @property
    def definition_path(self) -> Path:
        return Path.home() / "Library/LaunchAgents/local.junkward.plist"

    def is_active(self) -> bool:
        return self._run_command(
            "print", f"gui/{os.getuid()}/{self.definition_path.stem}", check=False
        )

    def build_definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.definition_path.stem,
                "ProgramArguments": [sys.executable, *self._get_arguments(with_log_file=True)],
                "EnvironmentVariables": _get_environment(),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": 30,
            }
        )

    def _start_service(self) -> None:
        self._stop_service()
        # `bootout` returns before the service has stopped, and `bootstrap` fails until then.
        for remaining_attempts in reversed(range(BOOTSTRAP_ATTEMPTS)):
            arguments = ("bootstrap", f"gui/{os.getuid()}", str(self.definition_path))
            if self._run_command(*arguments, check=not remaining_attempts):
                return
            time.sleep(BOOTSTRAP_RETRY_SECONDS)

    def _stop_service(self) -> None:
        self._run_command("bootout", f"gui/{os.getuid()}/{self.definition_path.stem}", check=False)


class TaskScheduler(ServiceManager):
    executable = "schtasks"

    @property
    def definition_path(self) -> Path:
        return self._paths.state_directory / "junkward-task.xml"

    def is_active(self) -> bool:
        return self._run_command("/Query", "/TN", "junkward", check=False)

    def build_definition(self) -> bytes:
        pythonw_path = Path(sys.executable).with_name("pythonw.exe")
        arguments = subprocess.list2cmdline(self._get_arguments(with_log_file=True))
        user = escape("\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])))
        # RestartOnFailure ignores a program that exits, so a repeating trigger restarts it.
        return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT5M</Interval></Repetition>
      <StartBoundary>2000-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals><Principal id="Author">
    <UserId>{user}</UserId><LogonType>InteractiveToken</LogonType>
  </Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
  </Settings>
  <Actions Context="Author"><Exec>
    <Command>{escape(str(pythonw_path))}</Command><Arguments>{escape(arguments)}</Arguments>
  </Exec></Actions>
</Task>
""".encode("utf-16")

    def _start_service(self) -> None:
        self._run_command("/Create", "/F", "/TN", "junkward", "/XML", str(self.definition_path))
        self._run_command("/Run", "/TN", "junkward")

    def _stop_service(self) -> None:
        self._run_command("/End", "/TN", "junkward", check=False)
        self._run_command("/Delete", "/F", "/TN", "junkward", check=False)


def create_service_manager(paths: Paths) -> ServiceManager:
    return {"darwin": Launchd, "win32": TaskScheduler}.get(sys.platform, Systemd)(paths)


def _get_environment() -> dict[str, str]:
    """Return the variables that password_command and the config's location depend on."""
    return {
        name: os.environ[name]
        for name in ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
        if name in os.environ
    }


def _quote_for_systemd(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'"{escaped}"'
