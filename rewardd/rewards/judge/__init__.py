"""The parts of asking a model judge that need no network.

openers    Recognises text that announces an answer and gives none.
questions  What the judge is shown, and how the policy's text is fenced in it.
verdicts   Reads the judge's reply.
"""
