"""`doctor`."""

from argparse import Namespace

from junkward.cli import output
from junkward.config.loading import ConfigError, load_settings
from junkward.config.paths import Paths
from junkward.services.diagnostics import Finding, Severity, run_checks
from junkward.services.serializers import serialize_finding


def run_doctor(options: Namespace) -> int:
    paths = Paths.from_environment()
    try:
        settings = load_settings(paths.config_file, require_account=True)
    except ConfigError as error:
        findings = [Finding(Severity.ERROR, "config", text) for text in error.descriptions]
        _print_findings(findings, as_json=options.json)
        if not options.json:
            output.print_lines(error.sample)
        return error.exit_status
    findings = list(run_checks(paths, settings, options.account))
    _print_findings(findings, as_json=options.json)
    return int(any(finding.severity is Severity.ERROR for finding in findings))


def _print_findings(findings: list[Finding], *, as_json: bool) -> None:
    if as_json:
        output.print_json(map(serialize_finding, findings))
    else:
        output.print_table(["", "", ""], findings)
