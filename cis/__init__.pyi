from .dag import Dag as Dag
from .errors import InputError as InputError
from .errors import LostAgentError as LostAgentError
from .logic.implication import Answer as Answer
from .statements import Statement as Statement
from .theory import Hierarchy as Hierarchy
from .theory import Implication as Implication
from .theory import Theory as Theory
