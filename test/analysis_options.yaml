# Tests follow the package's rules, but need no type annotations.
include: ../analysis_options.yaml

analyzer:
  language:
    strict-inference: false
    strict-raw-types: false

linter:
  rules:
    always_declare_return_types: false
    avoid_dynamic_calls: false
    specify_nonobvious_property_types: false
    strict_top_level_inference: false
    type_annotate_public_apis: false
