"""Sequential Monte Carlo, for every problem that no quadrature serves.

A population of Markov chains starts from draws of Q and is cooled, stage by stage, through the laws
Q·exp(-β·risk), where β = 1/λ. Each module holds one decision:

    schedule    which β comes next
    moves       how a chain steps: `walk` for compiled losses, `jumps` for any risk
    stopping    when a stage has run for long enough, and how much work a run may do
    tempering   the loop over those three
    evidence    log Z at each stage, and its error
    mixture     all stages as one weighted sample of Q
    regions     a run of its own for each well that cooling walks past
    tuning      the constants, with their reasons
"""

from .run import sample
from .walk import is_compiled

__all__ = ["is_compiled", "sample"]
