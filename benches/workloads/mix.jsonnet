// Calls, inheritance, formatting and sorting.
local fibonacci(n) = if n < 2 then n else fibonacci(n - 1) + fibonacci(n - 2);
local base = { port: 8000, address: '%s:%d' % [self.name, self.port] };
local services = [base { name: 'service-%x' % (i * 7919 % 1009), port+: i } for i in std.range(1, 25)];
{
  calls: fibonacci(21),
  first: std.sort([service.address for service in services])[0],
  length: std.length(std.manifestJsonEx(services, '  ')),
}
