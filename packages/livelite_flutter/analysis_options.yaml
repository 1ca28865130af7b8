include: ../../analysis_options.yaml
