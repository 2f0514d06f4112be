"""How ``HorosphericalRegressor`` fits its network. The points have been moved so that their mean is the origin.

1. Ridge regression in the tangent space gives a slope ``v``. Half the difference of the composite distances towards
   ``v`` and ``-v`` is that linear function to second order, so two neurons in their linear range can stand for it.
   In higher rank a wide copy, the mean over many scattered ``v``, cancels much of the third order too.
2. Other boundary points lie in the directions along which the residuals bend most, and the rest are random.
3. The candidates are a copy of the tangent fit, a ridge regression on untrained neurons, and a few trained networks,
   each corrected by such a regression.
4. Held-out rows choose the candidate and its ridge penalty. The copy stays unless it clearly loses.
5. In a few dimensions, steps 3 and 4 first run with the paper's factor, which stays unless leaving it out pays.
6. The choice is fitted to all rows.
"""

from ._design import Design as Design
from ._fit import fit_network as fit_network
