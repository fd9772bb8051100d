"""`mi-auto`: a stack of cross-fitted critics, or for a label a chain of `auto`'s classifiers.

estimator     chooses between the two, and bounds the answer
units         which rows count as one
sides         the coordinates of X alone and of Y alone
canonical     canonical correlations, and the Gaussian and Student copulas
terms         nonlinear summaries of each side, by forward selection
critics       the stack's members, which include `network`, `mixture` and `regression`
matching      the held-out likelihood of which Y goes with which X, and the stack's weights
fitting       cross-fits the critics
readout       corrects the held-out likelihood, and gives it an interval
labels        the chain rule, for a side with few values
independence  the p-value
"""
