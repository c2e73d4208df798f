"""The ways to answer a search. They differ in speed, never in answer.

planner.py         one function from facts to a plan, with its constants in costs.py
compile_policy.py  the facts that belong to the process
searcher.py        gathers the facts and runs the plan
store.py           the points, as rows or as a tree
protocol.py        requests, answers and the engines' base class
ordering.py        the order by (distance, id), in NumPy
compiled.py        what the engines that run kernels share
brute/, tree/, scan/, gpu/   one folder for each way to search
proxy.py, subset.py, groups.py, exclusions.py   engines that hand on a changed search
"""
