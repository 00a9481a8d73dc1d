"""Tables. `delimited`, `excel`, `json_table` and `arrow` each make `Cells` of a file.

`table` then makes a dataset of them, from their `layouts`, `dates`, `places`, `runs` and `numbers`.
"""
