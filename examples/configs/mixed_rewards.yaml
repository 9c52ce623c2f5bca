# The rewards of a mixed run, for any trainer. Try them first:
# rewardd check examples/mixed_tasks.jsonl --config examples/configs/mixed_rewards.yaml --reward total
rewards:
  task:
    route: data_source
    cases:
      # The prompt asks for a box. With a judge: {fallback: ["accuracy:require=boxed", "judge:using=grader"]}
      math: "accuracy:require=boxed,name=accuracy"
      code: code
      instructions: instructions
      tools: tool_calls
  total:
    # The length is in characters, because verl passes no tokens.
    sum: [task, "overlong:length=chars,max_len=8000,cache=2000,weight=0.5,name=overlong"]

# judges:
#   grader: {url: "http://HOST:8000/v1", model: NAME, key_env: JUDGE_KEY}
