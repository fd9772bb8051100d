"""`mi-auto`: the chain rule over held-out likelihoods, and a contrastive bound where that fails.

estimator    chooses among the readings, and bounds the answer
chain        predicts each column of one side in turn
testing      the residuals given Z
contrastive  the held-out likelihood of which Y goes with which X, under a stack of critics
matching     that likelihood, for one critic
canonical    the critics of canonical correlations
network      the critic of two small networks
"""
