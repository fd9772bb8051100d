"""What differs between two samples: `divbench.diff`.

comparison   one fit of the ratio, and the steps below; `files` reads the pairs for the command
result       what they find; `verdicts` puts it in words, and `page` and `outlines` draw it
findings     which columns, pairs and subgroups differ, over the rows of a `contrast`
score_tests  tests of sums over rows, by group and by weight
columns      each column's own divergence and p-value, over the cells of `partitions`
changes      a column's change in words
additivity   how much the columns explain one at a time
pairs        the pairs of columns whose correlation changed
subgroups    short rules, over the bins of `conditions`
copies       Q's rows that are copies or near copies of P's
outcomes     a label and a model's predictions, for `label_shift` and `performance`
"""
