# The rewards of examples/demo.py: four that are built in, and one of a user's own.
plugins:
  is_sentence: ../demo_reward.py:is_sentence
rewards:
  task:
    route: data_source
    cases:
      math: accuracy
      code: code
      instructions: instructions
      tools: tool_calls
      your own: is_sentence:timeout=1
