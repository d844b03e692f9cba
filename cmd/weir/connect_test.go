package main

import "testing"

func TestCommandsWithConnectsEnvelopes(t *testing.T) {
	const (
		rows   = `{"k":"a","at":"2025-03-10T10:00:05.000Z","n":1.5}` + "\n" + `{"k":"b","at":null,"n":2}` + "\n"
		schema = `{"schema":{"type":"struct","name":"weir.Value","fields":[{"field":"k","type":"string","optional":true},` +
			`{"field":"at","type":"int64","name":"org.apache.kafka.connect.data.Timestamp","version":1,"optional":true},` +
			`{"field":"n","type":"double","optional":true}],"optional":false},`
	)
	withBroker(t, map[string]string{"rows.jsonl": rows, "rows.csv": "k,at,n\na,2025-03-10T10:00:05Z,1.5\nb,,2\n"})
	for topic, file := range map[string]string{"lines": "rows.jsonl", "table": "rows.csv", "pipe": "-"} {
		weir(t, rows, "produce", topic, file, "--value-format", "connect-json", "--partitions", "1").expect(t, 0, "", ": 2")
		command(t, "tail -n 1 "+topic).expect(t, 0, schema+`"payload":{"k":"a","at":1741600805000,"n":1.5}}`+"\n", "")
		command(t, "tail --until end --unwrap "+topic).expect(t, 0, rows, "")
	}
	weir(t, "", "run", "--until", "end", "-e", `CREATE STREAM lines WITH (format = 'connect-json');
		CREATE STREAM keyed WITH (key = 'k', key_format = 'connect-json'); INSERT INTO keyed SELECT k FROM lines WHERE n = 2`).expect(t, 0, "", "1 used")
	command(t, "tail keyed --until end --keys --unwrap").expect(t, 0, `{"k":"b"}`+"\t"+`{"k":"b"}`+"\n", "")
	weir(t, "", "produce", "lines", "--value-format", "connect-json").expect(t, 0, "", ": 0")
	weir(t, rows+"text\n", "produce", "lines", "--value-format", "connect-json").expect(t, 1, "", "line 3")
	command(t, "produce lines --value-format connect-json --message M").expect(t, 2, "", "its schema from the input")
	command(t, "produce lines --format connect-json").expect(t, 2, "", "give --value-format connect-json")
}
