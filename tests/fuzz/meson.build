# Only these few files of the later folders, so that the fuzzer's build is quick.
parsers = files('../../src/compat/aws/operation.c', '../../src/compat/aws/request.c',
  '../../src/sim/journal.c', '../../src/sim/journal_replay.c')
needs = [engine_dep, formats_dep, runner_link_dep]

if cc.get_id() == 'clang'
  executable('fuzz', 'targets.c', parsers, dependencies: needs, link_args: '-fsanitize=fuzzer',
    build_by_default: false)
else
  static_library('fuzz_targets', 'targets.c', dependencies: needs) # for the warnings
endif
