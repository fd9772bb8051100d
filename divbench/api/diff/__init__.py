"""What differs between two samples: `divbench.diff`.

comparing    one fit of the ratio, and the steps below; `result` holds what they find
chance       tests of sums over rows, with a subject's rows counted as one
columns      each column's own divergence and p-value, over the cells of `partitions`
changes      a column's change in words; `outlines` gives its two distributions to draw
additive     how much the columns explain one at a time
links        the pairs of columns whose correlation changed
subgroups    short rules, over the bins of `conditions`
copying      Q's rows that are copies or near copies of P's
page         the HTML
"""
