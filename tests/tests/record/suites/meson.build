project('sample')
sh = find_program('sh')
app = meson.project_source_root() / 'app'
appended = environment({'MODE': 'a'})
appended.append('MODE', 'b')

test('place', sh, args: ['-c', './app && test $MODE = a:b'], workdir: meson.project_source_root(), env: appended)
test('should-fail', sh, args: ['-c', app + '; false'], should_fail: true)
test('hard-error', sh, args: ['-c', 'exit 99'], should_fail: true)
test('skips', sh, args: ['-c', 'exit 77'])
test('tap-passes', sh, args: ['-c', 'echo 1..1; echo ok 1'], protocol: 'tap')
test('tap-fails', sh, args: ['-c', 'echo 1..2; echo ok 1; echo not ok 2'], protocol: 'tap')
