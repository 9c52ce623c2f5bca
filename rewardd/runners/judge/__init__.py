"""Asks served models, from the server's event loop, so that waiting for one holds no CPU worker.

entry      A model's entry in the configuration.
responses  What can come of a request.
apis       The two kinds of request: a chat completion, and a classification.
endpoint   One request, and what its status means. Only this and the entry know the address and the key.
transport  Turns, pauses, retries and the breaker, and the experiment that shows whose fault a refusal is.
grading    Turns a model's responses into an item's result.
runner     Has the sandbox say what to ask about each item, and asks it.
judges     Makes the reward for a spec.
"""
