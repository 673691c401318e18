// Jsonnet's build generates this file: the bytes of its library, and a zero.
#embed <std.jsonnet> suffix(, 0)
