project('rota', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'clang' ? '>=22' : '>=16')
  error('rota is written in C23, for GCC 16 or Clang 22: name one in CC, or use ./run')
endif
add_project_arguments(
  '-std=c23', # Debian's Meson is too old to have it as a c_std
  '-D_GNU_SOURCE',
  '-DROTA_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wformat=2', '-Wvla', '-Wmissing-prototypes',
  language: 'c',
)

# For a structure of a hundred bytes, gcc's `rep stos` takes longer to start than memset() to end.
if get_option('buildtype') == 'release'
  add_project_arguments(cc.get_supported_arguments('-mstringop-strategy=libcall', '-fno-plt'),
    language: 'c')
endif

glib = dependency('glib-2.0', version: '>=2.74', include_type: 'system')
hwloc = dependency('hwloc', version: '>=2.4', include_type: 'system')
jansson = dependency('jansson', version: '>=2.14')
libcrypto = dependency('libcrypto', version: '>=3.0', include_type: 'system')
libevent = dependency('libevent_core')
libevent_http = [dependency('libevent_extra'), dependency('libevent_openssl'), dependency('openssl')]
libm = cc.find_library('m')
libnats = dependency('libnats', include_type: 'system')
libmimalloc = cc.find_library('mimalloc', has_headers: 'mimalloc.h')
libpq = dependency('libpq', version: '>=14', include_type: 'system')
libyaml = dependency('yaml-0.1')
pcre2 = dependency('libpcre2-8', include_type: 'system')
smartcols = dependency('smartcols', include_type: 'system')
sqlite = dependency('sqlite3')
zlib = dependency('zlib')

subdir('src')
subdir('packaging')
if get_option('tests')
  subdir('tests')
  subdir('bench/harness')
  executable('embed', 'examples/embed/embed.c', include_directories: 'src/library',
    dependencies: [engine_dep, formats_dep])
endif
