package trace

// Qwen Code prints Claude Code's events about tools that are much like Gemini's.
var qwen = format{
	name: Qwen,
	detect: func(e value) bool {
		return e.Get("type").Is("system") && (e.Get("qwen_code_version").Exists() || e.Get("subtype").Is("session_start"))
	},
	start: func(b *builder) decoder {
		return &claudeDecoder{builder: b, messages: map[string]Usage{}, inputHoldsCache: true}
	},
	separator:   "__",
	hidesStatus: true,
	tools: map[string][]string{
		Shell:    {"run_shell_command"},
		Read:     {"read_file", "read_many_files"},
		Edit:     {"edit", "write_file"},
		Subagent: {"task", "agent"},
		Other: {
			"ask_user_question", "exit_plan_mode", "glob", "grep_search", "list_directory", "save_memory", "send_message", "skill",
			"task_stop", "todo_write", "tool_search", "web_fetch", "web_search",
		},
	},
}
