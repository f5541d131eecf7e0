"""What the benchmark compares: a case is one job, and each contender does it in its own way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hosts.launch import Command, HostError, Run, launch
from hosts.stats import why_not_whole, working_devices


@dataclass(frozen=True)
class Contender:
    name: str
    program: Path
    # These follow the case's own.
    arguments: tuple[str, ...] = ()
    # With none, the program must run on its own back ends.
    plugin: Path | None = None
    # Environment variables.
    settings: Mapping[str, str] = field(default_factory=dict)
    # If any are named, these and no others must do work.
    devices: tuple[str, ...] = ()
    # If any are named, the program is kept to these CPUs.
    cpus: tuple[int, ...] = ()


@dataclass(frozen=True)
class Demand:
    """What one unit of a case's work asks of the machine."""

    amount: float  # Multiply-accumulates, or bytes.
    # npu-peak's names for the ceilings that could serve it. The highest is the one to meet.
    peaks: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    name: str
    unit: str  # Of the work, such as "tokens". Every rate is in these a second.
    demand: Demand
    arguments: Command
    # Raises ValueError if the output holds no rate for this job.
    read_rate: Callable[[Run], float]
    # The first is the subject, which is compared with each of the others.
    contenders: tuple[Contender, ...]
    # The table gives the time of one unit in place of the rate.
    shown_as_time: bool = False
    # By a contender's name, for one that takes other arguments for the same job.
    other_arguments: Mapping[str, Command] = field(default_factory=dict)


def measure(case: Case, contender: Contender) -> float:
    """A host that fails to load the plugin carries on without it, so a rate needs the stats too."""
    confinement = ["taskset", "-c", ",".join(map(str, contender.cpus))] if contender.cpus else []
    arguments = case.other_arguments.get(contender.name, case.arguments)
    command = [*confinement, contender.program, *arguments, *contender.arguments]
    try:
        run = launch(command, contender.plugin, contender.settings).checked()
        _check_where_it_ran(contender, run)
        return case.read_rate(run)
    except (HostError, OSError, ValueError) as error:
        raise HostError(f"{case.name}, {contender.name}: {error}") from error


def _check_where_it_ran(contender: Contender, run: Run) -> None:
    if contender.plugin is None:
        if run.devices:
            raise HostError("it should run without the plugin, but loaded it")
    elif reasons := why_not_whole(run.devices):
        raise HostError(f"the model did not run whole: {'; '.join(reasons + run.plugin_messages)}")
    elif contender.devices and (working := working_devices(run.devices)) != [*contender.devices]:
        raise HostError(f"it ran on {', '.join(working)}, not on {', '.join(contender.devices)}")
