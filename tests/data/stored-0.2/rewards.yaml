rewards:
  task:
    route: data_source
    cases: {math: "accuracy:solution=answer", code: code, facts: {fallback: [match, accuracy]}}
  total: [task, "format:weight=0.2"]
