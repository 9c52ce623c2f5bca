"""The tool recipe, with the plain tool in place of the environment."""

import recipe
import solve_with_python

from trainer_client.tools import python

if __name__ == "__main__":
    recipe.train(solve_with_python.prompted, solve_with_python.tiny_rows, solve_with_python.tiny_model, tools=[python])
