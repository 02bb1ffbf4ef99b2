# The shared instance of this machine. See /usr/share/doc/rota/docs/settings.md.
# After a change: rota server reload
admin_group: rota-admin
