from .hidden import HiddenPlan as HiddenPlan
from .hidden import hidden_plan as hidden_plan
from .planning import sampling_schedule as sampling_schedule
from .schedule import Schedule as Schedule
