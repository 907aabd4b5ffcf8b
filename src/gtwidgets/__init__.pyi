from .errors import GatingError as GatingError
from .errors import GatingWarning as GatingWarning
from .gates import Gate as Gate
from .study.study import Study as Study
