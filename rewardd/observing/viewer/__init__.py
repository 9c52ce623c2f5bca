"""`rewardd view`: pages that lead from any number in a report to the rollouts behind it.

`app` serves the pages, `selection` turns an address's query into rollouts, and `transcripts` lays one out.
"""
