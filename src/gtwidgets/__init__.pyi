from .errors import GatingError as GatingError
from .errors import GatingWarning as GatingWarning
from .gates import Gate as Gate
from .study.simulate import simulate as simulate
from .study.simulate_cohort import simulate_cohort as simulate_cohort
from .study.study import Study as Study
