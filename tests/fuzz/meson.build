fuzz_targets = static_library('fuzz_targets', 'targets.c',
  dependencies: [aws_dep, formats_dep, runner_link_dep, sim_dep])

if cc.get_id() == 'clang'
  executable('fuzz', link_whole: fuzz_targets, link_args: '-fsanitize=fuzzer',
    build_by_default: false)
endif
