include: ../../../../test/analysis_options.yaml
