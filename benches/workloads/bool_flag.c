// All that -fsanitize-coverage=inline-bool-flag needs. The sanitizers' runtime would count against its size.
void __sanitizer_cov_bool_flag_init(_Bool *start, _Bool *end) {}
