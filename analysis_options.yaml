analyzer:
  exclude:
    - build/**
    - native/**
    - packages/**
  language:
    strict-casts: true
    strict-inference: true
    strict-raw-types: true

linter:
  rules:
    # Types and docs. test/analysis_options.yaml turns these off.
    always_declare_return_types: true
    public_member_api_docs: true
    specify_nonobvious_property_types: true
    strict_top_level_inference: true
    type_annotate_public_apis: true

    # Likely mistakes.
    avoid_dynamic_calls: true
    avoid_empty_else: true
    avoid_relative_lib_imports: true
    avoid_shadowing_type_parameters: true
    avoid_type_to_string: true
    avoid_types_as_parameter_names: true
    avoid_void_async: true
    await_only_futures: true
    collection_methods_unrelated_type: true
    control_flow_in_finally: true
    empty_catches: true
    empty_statements: true
    exhaustive_cases: true
    hash_and_equals: true
    implicit_call_tearoffs: true
    library_private_types_in_public_api: true
    no_duplicate_case_values: true
    no_self_assignments: true
    no_wildcard_variable_uses: true
    null_check_on_nullable_type_parameter: true
    overridden_fields: true
    recursive_getters: true
    test_types_in_equals: true
    throw_in_finally: true
    type_literal_in_constant_pattern: true
    unawaited_futures: true
    unnecessary_statements: true
    unrelated_type_equality_checks: true
    use_rethrow_when_possible: true
    valid_regexps: true
    void_checks: true

    # Names, files and comments.
    camel_case_extensions: true
    camel_case_types: true
    combinators_ordering: true
    constant_identifier_names: true
    dangling_library_doc_comments: true
    directives_ordering: true
    file_names: true
    library_prefixes: true
    no_leading_underscores_for_local_identifiers: true
    non_constant_identifier_names: true
    slash_for_doc_comments: true
    unintended_html_in_doc_comment: true

    # One way to write a thing.
    annotate_overrides: true
    avoid_function_literals_in_foreach_calls: true
    avoid_init_to_null: true
    avoid_return_types_on_setters: true
    avoid_unused_constructor_parameters: true
    curly_braces_in_flow_control_structures: true
    empty_constructor_bodies: true
    prefer_collection_literals: true
    prefer_conditional_assignment: true
    prefer_contains: true
    prefer_final_fields: true
    prefer_final_in_for_each: true
    prefer_final_locals: true
    prefer_if_null_operators: true
    prefer_interpolation_to_compose_strings: true
    prefer_is_empty: true
    prefer_is_not_empty: true
    prefer_null_aware_operators: true
    prefer_single_quotes: true
    prefer_spread_collections: true
    type_init_formals: true
    unnecessary_brace_in_string_interps: true
    unnecessary_breaks: true
    unnecessary_const: true
    unnecessary_late: true
    unnecessary_new: true
    unnecessary_overrides: true
    unnecessary_string_escapes: true
    unnecessary_string_interpolations: true
    unnecessary_this: true
    use_super_parameters: true
