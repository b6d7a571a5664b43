import pytest

from workbench.pipeline import trace
from workbench.pipeline.step import require_valid


@pytest.fixture(autouse=True)
def every_pass_verified(monkeypatch):
    """For users, LLVM verifies a built-in pass's result with its verdict; here, at once."""
    run_pass = trace.run_pass

    def verified(module, chosen, target):
        outcome = run_pass(module, chosen, target)
        require_valid(repr(chosen), outcome.module, outcome.rewrites)
        return outcome

    monkeypatch.setattr(trace, "run_pass", verified)
