"""Print each measurement beside its target, and record the targets that were missed."""

from dataclasses import dataclass, field


@dataclass
class BenchmarkReport:
    missed_targets: list[str] = field(default_factory=list)

    def print_value(self, name: str, value: float, detail: str = "") -> None:
        """Print a measurement that has no target."""
        print(f"      {name}: {value:.3g} {detail}".rstrip(), flush=True)

    def check_at_most(self, name: str, value: float, limit: float, detail: str = "") -> None:
        self._record_result(name, value, value <= limit, f"at most {limit:g}", detail)

    def check_at_least(self, name: str, value: float, limit: float, detail: str = "") -> None:
        self._record_result(name, value, value >= limit, f"at least {limit:g}", detail)

    def _record_result(self, name: str, value: float, is_met: bool, target: str, detail: str) -> None:
        status = "ok" if is_met else "MISS"
        print(f"{status:5} {name}: {value:.3g} ({target}) {detail}".rstrip(), flush=True)
        if not is_met:
            self.missed_targets.append(name)
