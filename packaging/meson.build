foreach unit : ['rotad.service', 'rota-agent.service', 'rota-runner.service']
  configure_file(input: unit, output: unit, install_dir: 'lib/systemd/system',
    configuration: {'bindir': get_option('prefix') / get_option('bindir')})
endforeach
install_data('rota.sysusers', rename: 'rota.conf', install_dir: 'lib/sysusers.d')
install_data('rota.tmpfiles', rename: 'rota.conf', install_dir: 'lib/tmpfiles.d')

data = get_option('datadir')
manual = get_option('mandir')
custom_target('descriptions',
  output: ['rota.1', 'rotad.8', 'rota-runner.8', 'rota.bash', '_rota', 'rota.fish'],
  command: [find_program('../tools/describe_commands.py'), rota, '@OUTPUT@'],
  depends: programs,
  install: true,
  install_dir: [manual / 'man1', manual / 'man8', manual / 'man8',
    data / 'bash-completion/completions', data / 'zsh/vendor-completions',
    data / 'fish/vendor_completions.d'],
)
