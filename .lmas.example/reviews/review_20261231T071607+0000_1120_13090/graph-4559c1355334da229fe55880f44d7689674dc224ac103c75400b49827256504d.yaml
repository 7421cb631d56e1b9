# Proposed by a model from PLAN.md.
# Gate commands run as you, with no question asked: read them before you start the loop.
# After an edit, check the file with `lmas graph validate`.

goal:
  description: Make the notes searchable.
  sources:
    - file: PLAN.md

graph:
  nodes:
    index:
      name: Build the index
      description: Run index.sh.
      gate:
        files_exist:
          - index.txt

    search:
      name: Write search.sh
      description: Look a word up.
      gate:
        command: sh search.sh beans | grep garden

    readme:
      name: Describe it
      description: Write README.md.
      gate:
        checklist:
          - It shows an example

  # If "from" fails, a hard edge skips "to"; over a soft edge it still runs.
  edges:
    - { from: index, to: search, category: data }
    - { from: search, to: readme, type: soft, category: interface }

# Settings that you may add:
# model_overrides: { executor: provider/model, review: provider/model }
# max_retries: 3
# max_cost_usd: 20
