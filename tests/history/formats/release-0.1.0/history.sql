PRAGMA journal_mode = wal;
PRAGMA application_id = 1145128788;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE conversations (
            id TEXT PRIMARY KEY, workspace TEXT NOT NULL, time REAL NOT NULL, title TEXT NOT NULL,
            words BLOB NOT NULL);
INSERT INTO conversations VALUES ('f6155756e27e', '<workspace>', 1.7985250286135482788e+09, 'Say hello', X'');
INSERT INTO conversations VALUES ('1d6e7644b260', '<workspace>', 1798525029.23675, 'Run plan.toml', X'');
INSERT INTO conversations VALUES ('9c0186abab1c', '<workspace>', 1.79852503304104876513e+09, 'Fix the rounding', X'');
CREATE INDEX conversations_by_time ON conversations (time);
CREATE TABLE runs (
            key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
            workspace TEXT NOT NULL, time REAL NOT NULL, status TEXT NOT NULL, goal TEXT NOT NULL);
INSERT INTO runs VALUES (1, '896a0efe1f2e', 'f6155756e27e', '<workspace>', 1.79852501972007679936e+09, 'achieved', 'Say hello');
INSERT INTO runs VALUES (2, 'c0392e3a90f0', '1d6e7644b260', '<workspace>', 1.79852502905866813657e+09, 'achieved', 'Run plan.toml');
INSERT INTO runs VALUES (3, '506096db194c', '9c0186abab1c', '<workspace>', 1.79852502942869949343e+09, 'achieved', 'Fix the rounding');
INSERT INTO runs VALUES (4, '8d33209fece4', '9c0186abab1c', '<workspace>', 1.79852503304104876513e+09, 'running', 'Set each currency');
CREATE INDEX runs_by_time ON runs (time);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE TABLE turns (
            key INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
            follow_ups TEXT NOT NULL DEFAULT '[]', answer TEXT NOT NULL DEFAULT '');
INSERT INTO turns VALUES (1, '[]', 'Result of step:greet.');
INSERT INTO turns VALUES (2, '["Deploy to production"]', 'Every step completed, with no output.');
INSERT INTO turns VALUES (3, '[]', 'It is done.');
INSERT INTO turns VALUES (4, '[]', '');
CREATE TABLE events (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            packed INTEGER NOT NULL, lines BLOB NOT NULL);
INSERT INTO events VALUES (1, 1, 1, zlib('{"type":"run_started","run":"896a0efe1f2e","conversation":"f6155756e27e","goal":"Say hello","workspace":"<workspace>","attachments":[],"settings":{"run":{"max_concurrency":5,"max_rounds":2,"stop_confidence":0.8,"step_timeout":600.0,"max_steps":8,"planner":"llm","scheduler":"dependency-first","review_plan":false,"language":null,"max_cost":null,"max_tokens":null},"agents":{},"tools":{"permissions":"ask","deny":[]},"models":{"smart":[{"model":"openai/test-model","api_base":"<api_base>","api_key_env":null,"context_window":null,"fallback":null,"input_price":null,"output_price":null,"max_parallel":null,"params":{}}]}},"from_file":false,"steps":[],"judged":true,"warnings":[],"seq":1,"time":1798525019.7200768}
{"type":"phase","round":1,"phase":"planning","seq":2,"time":1798525019.7435634}
{"type":"plan_draft","round":1,"steps":[{"id":"greet","task":"Run echo hello.","dependencies":[],"stage":0,"kept":false}],"held":false,"warnings":[],"seq":3,"time":1798525028.290707}
{"type":"usage","round":1,"call":"plan","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":4,"time":1798525028.2935188}
{"type":"plan","round":1,"steps":[{"id":"greet","task":"Run echo hello.","dependencies":[],"stage":0,"kept":false}],"warnings":[],"seq":5,"time":1798525028.2947402}
{"type":"phase","round":1,"phase":"executing","seq":6,"time":1798525028.295017}
{"type":"step","round":1,"step":"greet","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Say hello\n\nYour task: Run echo hello.","event":"started","seq":7,"time":1798525028.295754}
{"type":"usage","round":1,"call":"step:greet","step":"greet","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":8,"time":1798525028.31188}
{"type":"tool_started","round":1,"step":"greet","call":"1","tool":"run_command","arguments":{"command":"echo hello"},"seq":9,"time":1798525028.3123348}
{"type":"approval_asked","round":1,"step":"greet","id":"q1","tool":"run_command","action":"run","target":"echo hello","diff":"","why":"","rules":["run_command:echo *"],"seq":10,"time":1798525028.3215494}
{"type":"approval_answered","round":1,"step":"greet","id":"q1","choice":"always","reason":"","withdrawn":false,"seq":11,"time":1798525028.4696279}
{"type":"tool_output","round":1,"step":"greet","call":"1","text":"hello\n","seq":12,"time":1798525028.54045}
{"type":"step","round":1,"step":"greet","tool":"run_command","arguments":{"command":"echo hello"},"output":"hello","call":"1","failed":false,"exit_code":0,"sources":[],"event":"iteration","seq":13,"time":1798525028.5407033}
{"type":"step_text","round":1,"step":"greet","text":"Result of step:greet.","seq":14,"time":1798525028.570518}
{"type":"usage","round":1,"call":"step:greet","step":"greet","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":15,"time":1798525028.578582}
{"type":"step","round":1,"step":"greet","status":"completed","result":"Result of step:greet.","error":null,"blocked_by":null,"usage":{"input_tokens":200,"output_tokens":40,"cost":null},"event":"completed","seq":16,"time":1798525028.5812852}
{"type":"phase","round":1,"phase":"analysing","seq":17,"time":1798525028.5882852}
{"type":"usage","round":1,"call":"analysis","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":18,"time":1798525028.6115909}
{"type":"analysis","round":1,"achieved":true,"confidence":0.9,"reasoning":"The results cover the goal.","final_answer":"","seq":19,"time":1798525028.6124601}
{"type":"decision","round":1,"decision":"answer","seq":20,"time":1798525028.6129522}
{"type":"phase","round":1,"phase":"answering","seq":21,"time":1798525028.613163}
{"type":"answer_delta","text":"Result of step:greet.","seq":22,"time":1798525028.6133394}
{"type":"run_finished","status":"achieved","answer":"Result of step:greet.","rounds":1,"usage":{"input_tokens":400,"output_tokens":80,"cost":null},"steps":[{"id":"greet","status":"completed","result":"Result of step:greet.","error":null,"blocked_by":null,"assignee":null}],"error":null,"usage_by_role":{"smart":{"input_tokens":400,"output_tokens":80,"cost":null}},"usage_by_agent":{},"seq":23,"time":1798525028.6135483}
'));
INSERT INTO events VALUES (2, 2, 1, zlib('{"type":"run_started","run":"c0392e3a90f0","conversation":"1d6e7644b260","goal":"Run plan.toml","workspace":"<workspace>","attachments":[],"settings":{"run":{"max_concurrency":5,"max_rounds":2,"stop_confidence":0.8,"step_timeout":600.0,"max_steps":8,"planner":"llm","scheduler":"dependency-first","review_plan":false,"language":null,"max_cost":null,"max_tokens":null},"agents":{},"tools":{"permissions":"ask","deny":[]},"models":{}},"from_file":true,"steps":[{"id":"check","run":"until test -e go; do sleep 0.1; done","dependencies":[]}],"judged":false,"warnings":[],"seq":1,"time":1798525029.0586681}
{"type":"phase","round":1,"phase":"planning","seq":2,"time":1798525029.112795}
{"type":"plan","round":1,"steps":[{"id":"check","run":"until test -e go; do sleep 0.1; done","dependencies":[],"stage":0,"kept":false}],"warnings":[],"seq":3,"time":1798525029.1131198}
{"type":"phase","round":1,"phase":"executing","seq":4,"time":1798525029.1139927}
{"type":"step","round":1,"step":"check","model":null,"assignee":null,"given":"until test -e go; do sleep 0.1; done","event":"started","seq":5,"time":1798525029.1143823}
{"type":"tool_started","round":1,"step":"check","call":"1","tool":"run_command","arguments":{"command":"until test -e go; do sleep 0.1; done"},"seq":6,"time":1798525029.1144993}
{"type":"follow_up","text":"Deploy to production","attachments":[],"seq":7,"time":1798525029.1150959}
{"type":"follow_up_refused","text":"Deploy to production","reason":"A follow-up needs a model to re-plan. No model is set, and dagtui found no provider''s key and no model in a running Ollama or LM Studio.\nSet a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, name a model with --model (or DAGTUI_MODEL), or use the built-in one with --model local.","seq":8,"time":1798525029.149881}
{"type":"step","round":1,"step":"check","tool":"run_command","arguments":{"command":"until test -e go; do sleep 0.1; done"},"output":"","call":"1","failed":false,"exit_code":0,"sources":[],"event":"iteration","seq":9,"time":1798525029.2351134}
{"type":"step","round":1,"step":"check","status":"completed","result":"","error":null,"blocked_by":null,"usage":{"input_tokens":0,"output_tokens":0,"cost":0.0},"event":"completed","seq":10,"time":1798525029.2353225}
{"type":"decision","round":1,"decision":"answer","seq":11,"time":1798525029.2363927}
{"type":"phase","round":1,"phase":"answering","seq":12,"time":1798525029.2365973}
{"type":"answer_delta","text":"Every step completed, with no output.","seq":13,"time":1798525029.2367096}
{"type":"run_finished","status":"achieved","answer":"Every step completed, with no output.","rounds":1,"usage":{"input_tokens":0,"output_tokens":0,"cost":0.0},"steps":[{"id":"check","status":"completed","result":"","error":null,"blocked_by":null,"assignee":null}],"error":null,"usage_by_role":{},"usage_by_agent":{},"seq":14,"time":1798525029.23675}
'));
INSERT INTO events VALUES (3, 3, 1, zlib('{"type":"run_started","run":"506096db194c","conversation":"9c0186abab1c","goal":"Fix the rounding","workspace":"<workspace>","attachments":[],"settings":{"run":{"max_concurrency":5,"max_rounds":2,"stop_confidence":0.8,"step_timeout":600.0,"max_steps":8,"planner":"llm","scheduler":"dependency-first","review_plan":false,"language":null,"max_cost":null,"max_tokens":null},"agents":{},"tools":{"permissions":"edit","deny":[]},"models":{"smart":[{"model":"openai/test-model","api_base":"<api_base>","api_key_env":null,"context_window":null,"fallback":null,"input_price":null,"output_price":null,"max_parallel":null,"params":{}}]}},"from_file":false,"steps":[],"judged":true,"warnings":[],"seq":1,"time":1798525029.4286995}
{"type":"phase","round":1,"phase":"planning","seq":2,"time":1798525029.4783747}
{"type":"plan_draft","round":1,"steps":[{"id":"fix","task":"Round once, on the total.","dependencies":[],"stage":0,"kept":false}],"held":false,"warnings":[],"seq":3,"time":1798525032.634158}
{"type":"plan_draft","round":1,"steps":[{"id":"fix","task":"Round once, on the total.","dependencies":[],"stage":0,"kept":false},{"id":"note","title":"변경 사항 정리","task":"변경 사항을 정리한다.","dependencies":["fix"],"stage":1,"kept":false}],"held":false,"warnings":[],"seq":4,"time":1798525032.635135}
{"type":"usage","round":1,"call":"plan","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":5,"time":1798525032.6378965}
{"type":"plan","round":1,"steps":[{"id":"fix","task":"Round once, on the total.","dependencies":[],"stage":0,"kept":false},{"id":"note","title":"변경 사항 정리","task":"변경 사항을 정리한다.","dependencies":["fix"],"stage":1,"kept":false}],"warnings":[],"seq":6,"time":1798525032.639055}
{"type":"phase","round":1,"phase":"executing","seq":7,"time":1798525032.6393142}
{"type":"step","round":1,"step":"fix","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Fix the rounding\n\nYour task: Round once, on the total.","event":"started","seq":8,"time":1798525032.6401167}
{"type":"usage","round":1,"call":"step:fix","step":"fix","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":9,"time":1798525032.6543274}
{"type":"tool_started","round":1,"step":"fix","call":"1","tool":"read_file","arguments":{"path":"cart.py"},"seq":10,"time":1798525032.654647}
{"type":"step","round":1,"step":"fix","tool":"read_file","arguments":{"path":"cart.py"},"output":"def total(prices):\n    return sum(round(p, 2) for p in prices)\n","call":"1","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":11,"time":1798525032.6567338}
{"type":"usage","round":1,"call":"step:fix","step":"fix","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":12,"time":1798525032.6783104}
{"type":"tool_started","round":1,"step":"fix","call":"2","tool":"edit_file","arguments":{"path":"cart.py","old":"sum(round(p, 2) for p in prices)","new":"sum(prices)"},"seq":13,"time":1798525032.6786716}
{"type":"file_changed","round":1,"step":"fix","path":"cart.py","diff":"--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(round(p, 2) for p in prices)\n+    return sum(prices)\n","added":1,"removed":1,"before":"a0f01cd38ec4a5afe1e7c2360ed5b05eab5d9e95ebc62f28fc4fcec1c54ba613","after":"18a85343af437821de7407a2337afe9e967a7be8a6f2c14450ab6bc3f4544012","seq":14,"time":1798525032.6852267}
{"type":"step","round":1,"step":"fix","tool":"edit_file","arguments":{"path":"cart.py","old":"sum(round(p, 2) for p in prices)","new":"sum(prices)"},"output":"Changed cart.py (+1 -1 lines).","call":"2","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":15,"time":1798525032.685391}
{"type":"usage","round":1,"call":"step:fix","step":"fix","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":16,"time":1798525032.698792}
{"type":"tool_started","round":1,"step":"fix","call":"3","tool":"edit_file","arguments":{"path":"cart.py","old":"sum(prices)","new":"round(sum(prices), 2)"},"seq":17,"time":1798525032.6991322}
{"type":"file_changed","round":1,"step":"fix","path":"cart.py","diff":"--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(prices)\n+    return round(sum(prices), 2)\n","added":1,"removed":1,"before":"18a85343af437821de7407a2337afe9e967a7be8a6f2c14450ab6bc3f4544012","after":"f1c288608ae7864047678ce457012c0ae721f37124ed1a931e51d3dea27d6021","seq":18,"time":1798525032.7038927}
{"type":"step","round":1,"step":"fix","tool":"edit_file","arguments":{"path":"cart.py","old":"sum(prices)","new":"round(sum(prices), 2)"},"output":"Changed cart.py (+1 -1 lines).","call":"3","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":19,"time":1798525032.7040231}
{"type":"step_text","round":1,"step":"fix","text":"Result of step:fix.","seq":20,"time":1798525032.7186146}
{"type":"usage","round":1,"call":"step:fix","step":"fix","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":21,"time":1798525032.7215433}
{"type":"step","round":1,"step":"fix","status":"completed","result":"Result of step:fix.","error":null,"blocked_by":null,"usage":{"input_tokens":400,"output_tokens":80,"cost":null},"event":"completed","seq":22,"time":1798525032.7219617}
{"type":"step","round":1,"step":"note","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Fix the rounding\n\nStep fix (completed): Round once, on the total.\nResult: Result of step:fix.\n\nYour task: 변경 사항을 정리한다.","event":"started","seq":23,"time":1798525032.723122}
{"type":"usage","round":1,"call":"step:note","step":"note","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":24,"time":1798525032.7397463}
{"type":"tool_started","round":1,"step":"note","call":"1","tool":"write_file","arguments":{"path":"docs/변경.md","content":"합계에서 한 번만 반올림합니다.\n"},"seq":25,"time":1798525032.740078}
{"type":"file_changed","round":1,"step":"note","path":"docs/변경.md","diff":"--- /dev/null\n+++ b/docs/변경.md\n@@ -0,0 +1,1 @@\n+합계에서 한 번만 반올림합니다.\n","added":1,"removed":0,"before":null,"after":"dccd36792cf63e795954d0835a326c667757a44af9160b3fa3951ed8700b9faa","seq":26,"time":1798525032.7436497}
{"type":"step","round":1,"step":"note","tool":"write_file","arguments":{"path":"docs/변경.md","content":"합계에서 한 번만 반올림합니다.\n"},"output":"Created docs/변경.md (+1 -0 lines).","call":"1","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":27,"time":1798525032.7437875}
{"type":"step_text","round":1,"step":"note","text":"Result of step:note.","seq":28,"time":1798525032.7597535}
{"type":"usage","round":1,"call":"step:note","step":"note","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":29,"time":1798525032.7620645}
{"type":"step","round":1,"step":"note","status":"completed","result":"Result of step:note.","error":null,"blocked_by":null,"usage":{"input_tokens":200,"output_tokens":40,"cost":null},"event":"completed","seq":30,"time":1798525032.7623758}
{"type":"phase","round":1,"phase":"analysing","seq":31,"time":1798525032.7636173}
{"type":"usage","round":1,"call":"analysis","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":32,"time":1798525032.7829378}
{"type":"analysis","round":1,"achieved":true,"confidence":0.9,"reasoning":"The results cover the goal.","final_answer":"","seq":33,"time":1798525032.7838814}
{"type":"decision","round":1,"decision":"answer","seq":34,"time":1798525032.7843082}
{"type":"phase","round":1,"phase":"answering","seq":35,"time":1798525032.7846518}
{"type":"answer_delta","text":"It is done.","seq":36,"time":1798525032.799125}
{"type":"usage","round":1,"call":"answer","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":37,"time":1798525032.8011775}
{"type":"run_finished","status":"achieved","answer":"It is done.","rounds":1,"usage":{"input_tokens":900,"output_tokens":180,"cost":null},"steps":[{"id":"fix","status":"completed","result":"Result of step:fix.","error":null,"blocked_by":null,"assignee":null},{"id":"note","status":"completed","result":"Result of step:note.","error":null,"blocked_by":null,"assignee":null}],"error":null,"usage_by_role":{"smart":{"input_tokens":900,"output_tokens":180,"cost":null}},"usage_by_agent":{},"seq":38,"time":1798525032.8016262}
'));
INSERT INTO events VALUES (4, 4, 0, CAST('{"type":"run_started","run":"8d33209fece4","conversation":"9c0186abab1c","goal":"Set each currency","workspace":"<workspace>","attachments":[],"settings":{"run":{"max_concurrency":1,"max_rounds":2,"stop_confidence":0.8,"step_timeout":600.0,"max_steps":8,"planner":"llm","scheduler":"dependency-first","review_plan":false,"language":null,"max_cost":null,"max_tokens":null},"agents":{},"tools":{"permissions":"edit","deny":[]},"models":{"smart":[{"model":"openai/test-model","api_base":"<api_base>","api_key_env":null,"context_window":null,"fallback":null,"input_price":null,"output_price":null,"max_parallel":null,"params":{}}]}},"from_file":false,"steps":[],"judged":true,"warnings":[],"seq":1,"time":1798525033.0410488}
' AS BLOB));
INSERT INTO events VALUES (5, 4, 0, CAST('{"type":"phase","round":1,"phase":"planning","seq":2,"time":1798525033.0897686}
' AS BLOB));
INSERT INTO events VALUES (6, 4, 0, CAST('{"type":"plan_draft","round":1,"steps":[{"id":"list","task":"List the price files.","dependencies":[],"stage":0,"kept":false}],"held":false,"warnings":[],"seq":3,"time":1798525036.2896042}
' AS BLOB));
INSERT INTO events VALUES (7, 4, 0, CAST('{"type":"plan_draft","round":1,"steps":[{"id":"list","task":"List the price files.","dependencies":[],"stage":0,"kept":false},{"id":"each","task":"Set the currency in {item}.","dependencies":["list"],"for_each":"list","stage":1,"kept":false},{"id":"sum","task":"Sum up.","dependencies":["each"],"stage":2,"kept":false}],"held":false,"warnings":[],"seq":4,"time":1798525036.291267}
{"type":"usage","round":1,"call":"plan","step":null,"role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":5,"time":1798525036.2944736}
{"type":"plan","round":1,"steps":[{"id":"list","task":"List the price files.","dependencies":[],"stage":0,"kept":false},{"id":"each","task":"Set the currency in {item}.","dependencies":["list"],"for_each":"list","stage":1,"kept":false},{"id":"sum","task":"Sum up.","dependencies":["each"],"stage":2,"kept":false}],"warnings":[],"seq":6,"time":1798525036.2960854}
' AS BLOB));
INSERT INTO events VALUES (8, 4, 0, CAST('{"type":"phase","round":1,"phase":"executing","seq":7,"time":1798525036.2971728}
{"type":"step","round":1,"step":"list","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Set each currency\n\nYour task: List the price files.","event":"started","seq":8,"time":1798525036.2981951}
' AS BLOB));
INSERT INTO events VALUES (9, 4, 0, CAST('{"type":"step_text","round":1,"step":"list","text":"prices/eu.csv\nprices/kr.csv\nprices/us.csv","seq":9,"time":1798525036.3090708}
{"type":"usage","round":1,"call":"step:list","step":"list","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":10,"time":1798525036.311006}
{"type":"step","round":1,"step":"list","status":"completed","result":"prices/eu.csv\nprices/kr.csv\nprices/us.csv","error":null,"blocked_by":null,"usage":{"input_tokens":100,"output_tokens":20,"cost":null},"event":"completed","seq":11,"time":1798525036.3112674}
' AS BLOB));
INSERT INTO events VALUES (10, 4, 0, CAST('{"type":"step","round":1,"step":"each","model":null,"assignee":null,"given":"","event":"started","seq":12,"time":1798525036.3122942}
{"type":"fan_out","round":1,"step":"each","items":["prices/eu.csv","prices/kr.csv","prices/us.csv"],"seq":13,"time":1798525036.3124762}
{"type":"step","round":1,"step":"each[1]","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Set each currency\n\nYour task: Set the currency in prices/eu.csv.","event":"started","seq":14,"time":1798525036.3135235}
' AS BLOB));
INSERT INTO events VALUES (11, 4, 0, CAST('{"type":"usage","round":1,"call":"step:each[1]","step":"each[1]","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":15,"time":1798525036.3340602}
{"type":"tool_started","round":1,"step":"each[1]","call":"1","tool":"read_file","arguments":{"path":"prices/eu.csv"},"seq":16,"time":1798525036.3344202}
' AS BLOB));
INSERT INTO events VALUES (12, 4, 0, CAST('{"type":"step","round":1,"step":"each[1]","tool":"read_file","arguments":{"path":"prices/eu.csv"},"output":"currency,TBD\n","call":"1","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":17,"time":1798525036.3366961}
' AS BLOB));
INSERT INTO events VALUES (13, 4, 0, CAST('{"type":"usage","round":1,"call":"step:each[1]","step":"each[1]","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":18,"time":1798525036.3561285}
{"type":"tool_started","round":1,"step":"each[1]","call":"2","tool":"edit_file","arguments":{"path":"prices/eu.csv","old":"TBD","new":"EUR"},"seq":19,"time":1798525036.3565018}
' AS BLOB));
INSERT INTO events VALUES (14, 4, 0, CAST('{"type":"file_changed","round":1,"step":"each[1]","path":"prices/eu.csv","diff":"--- a/prices/eu.csv\n+++ b/prices/eu.csv\n@@ -1,1 +1,1 @@\n-currency,TBD\n+currency,EUR\n","added":1,"removed":1,"before":"88bc828727f0ef2e6c52f033faac8db52c28bef9cfac639c67bb13311388597f","after":"547e3cc41ba7d948c68bfd808378f6ee202b80990c2d01b4d5dcdabe571f5a6a","seq":20,"time":1798525036.3633292}
{"type":"step","round":1,"step":"each[1]","tool":"edit_file","arguments":{"path":"prices/eu.csv","old":"TBD","new":"EUR"},"output":"Changed prices/eu.csv (+1 -1 lines).","call":"2","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":21,"time":1798525036.3634493}
' AS BLOB));
INSERT INTO events VALUES (15, 4, 0, CAST('{"type":"step_text","round":1,"step":"each[1]","text":"Result of step:each","seq":22,"time":1798525036.3736203}
{"type":"usage","round":1,"call":"step:each[1]","step":"each[1]","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":23,"time":1798525036.3754182}
{"type":"step_text","round":1,"step":"each[1]","text":"[1].","seq":24,"time":1798525036.3755155}
{"type":"step","round":1,"step":"each[1]","status":"completed","result":"Result of step:each[1].","error":null,"blocked_by":null,"usage":{"input_tokens":300,"output_tokens":60,"cost":null},"event":"completed","seq":25,"time":1798525036.3757594}
' AS BLOB));
INSERT INTO events VALUES (16, 4, 0, CAST('{"type":"step","round":1,"step":"each[2]","model":"openai/test-model","assignee":null,"given":"You do one task toward a goal, alone, in the user''s folder. Get facts and make changes with the tools. Read a file before you change it or say what it holds. Change files only if the task asks for that. Paths are relative. If a call fails, correct it and call again. When the task is done, reply without a tool call, giving only the result, complete and brief, in the language of the goal. If it cannot be done, call fail_step.\n\nGoal: Set each currency\n\nYour task: Set the currency in prices/kr.csv.","event":"started","seq":26,"time":1798525036.3773499}
' AS BLOB));
INSERT INTO events VALUES (17, 4, 0, CAST('{"type":"usage","round":1,"call":"step:each[2]","step":"each[2]","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":27,"time":1798525036.4002364}
{"type":"tool_started","round":1,"step":"each[2]","call":"1","tool":"read_file","arguments":{"path":"prices/kr.csv"},"seq":28,"time":1798525036.4005632}
' AS BLOB));
INSERT INTO events VALUES (18, 4, 0, CAST('{"type":"step","round":1,"step":"each[2]","tool":"read_file","arguments":{"path":"prices/kr.csv"},"output":"통화,TBD","call":"1","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":29,"time":1798525036.4040804}
' AS BLOB));
INSERT INTO events VALUES (19, 4, 0, CAST('{"type":"usage","round":1,"call":"step:each[2]","step":"each[2]","role":"smart","model":"openai/test-model","usage":{"input_tokens":100,"output_tokens":20,"cost":null},"seq":30,"time":1798525036.4183826}
{"type":"tool_started","round":1,"step":"each[2]","call":"2","tool":"edit_file","arguments":{"path":"prices/kr.csv","old":"TBD","new":"KRW"},"seq":31,"time":1798525036.4187145}
' AS BLOB));
INSERT INTO events VALUES (20, 4, 0, CAST('{"type":"file_changed","round":1,"step":"each[2]","path":"prices/kr.csv","diff":"--- a/prices/kr.csv\n+++ b/prices/kr.csv\n@@ -1,1 +1,1 @@\n-통화,TBD\n+통화,KRW\n","added":1,"removed":1,"before":"ba09dba8ee140515646df43e19719795658d0b29ecc6e5d60c8ff6211fb208f9","after":"18db1bab7bb0edfece814997516281e36ff3d4197f5039053e023f46a2db26eb","seq":32,"time":1798525036.4252243}
{"type":"step","round":1,"step":"each[2]","tool":"edit_file","arguments":{"path":"prices/kr.csv","old":"TBD","new":"KRW"},"output":"Changed prices/kr.csv (+1 -1 lines).","call":"2","failed":false,"exit_code":null,"sources":[],"event":"iteration","seq":33,"time":1798525036.4253428}
' AS BLOB));
CREATE INDEX events_by_run ON events (run, packed);
CREATE TABLE words (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            in_index INTEGER NOT NULL, words BLOB NOT NULL);
INSERT INTO words VALUES (1, 1, 1, CAST('say hello result of step:greet.' AS BLOB));
INSERT INTO words VALUES (2, 2, 1, CAST('run plan.toml deploy to production every step completed, with no output.' AS BLOB));
INSERT INTO words VALUES (3, 3, 1, CAST('fix the rounding result of step:fix. step:note. it is done.' AS BLOB));
INSERT INTO words VALUES (4, 4, 0, CAST('set each currency' AS BLOB));
INSERT INTO words VALUES (5, 4, 0, CAST('prices/eu.csv prices/kr.csv prices/us.csv' AS BLOB));
INSERT INTO words VALUES (6, 4, 0, CAST('result of step:each[1].' AS BLOB));
CREATE INDEX words_by_run ON words (run, in_index);
CREATE VIRTUAL TABLE pieces USING fts5 (
            hex, content = '', detail = none, columnsize = 0, tokenize = ascii);
DELETE FROM pieces_data;
INSERT INTO pieces_data VALUES (1, X'038168');
INSERT INTO pieces_data VALUES (10, X'000000000103030003010101020101030101');
INSERT INTO pieces_data VALUES (137438953473, X'000000FD0330326501010233610103023637010502373201010236310103023739010201350103023635010502373401040163010502366301030237300105023361010401330105023735010401340105023265010201360102013701030237320105023635010201380103023635010502366301020163010302366301050236660104016601030237340102016601030236360101023730010302336101050236370102013201030236350105023635010502373301020133010302363101050237390103023734010502363501040135010502366301020134010302326501030236350105023730010201350103023663010502373401020139010405050505050504050504050505040504050404050504050504050504050405050505040505050405050505040504050505040505');
INSERT INTO pieces_data VALUES (274877906945, X'000001EB033032630202016502030237340205023666020102363102030236650205023265020201330203023666020502366402030237340205023639020201340203023263020302363502050237300203023735020502363302020135020302363402050232630203023730020502366302040132020502373902040134020502363502040136020502363502020138020201390203023666020502366502030237340205023638020201630203023631020502366502040135020502373402040166020502373902020164020302366302030237300205023663020201650203023265020502373402030236660202016602030236340205023735020401640205023663020502373002040165020302373502050237340204013902010237300203023663020502363102060135020601660203023732020502366602040135020502373402020132020302366602050236340203023735020502366502040139020201330203023734020502363502020134020302326502030236350205023634020502373002040138020401390205023666020401660205023664020302373002050237350202013502030236330205023734020401650203023734020502326502050237300202013602030236350205023732020201370203023639020502373402020139020405040505050505040505050504050505050504050505050405040504050404050505050405050405040504050505040505050405050405050405050405050504040505040504050505050404050504050505050404050405050504050504050505040505040505');
INSERT INTO pieces_data VALUES (412316860417, X'0000015F0330326503010233610303023636030502363903040165030502366603010236340303023639030502366503040166030502366503020135030302326503030237300305023361030401330305023735030201360303023639030502373803020137030201380303023635030201390303023665030502363703030237330304013403040138030502326503020163030302373403020165030302363403050236390304013503050232650304013703040166030502373403020166030302363603040165030502363503030237340305023635030401350305023665030102373003030233610305023636030601650302013203030236350305023733030401660305023735030201330303023734030502363503040135030502366303020134030302363503050232650305023730030401380305023635030201350303023663030502373403040165030502363403020138030302326503040505050504050505050405040505050405040505040405040505050404050405040505040504040504050405050504050505050404050504050405050405040505050405040505040504');
DELETE FROM pieces_idx;
INSERT INTO pieces_idx VALUES (1, X'', 2);
INSERT INTO pieces_idx VALUES (2, X'', 2);
INSERT INTO pieces_idx VALUES (3, X'', 2);
DELETE FROM pieces_config;
INSERT INTO pieces_config VALUES ('version', 4);
COMMIT;
