//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fileSink   = "connector.class=org.apache.kafka.connect.file.FileStreamSinkConnector\n"
	fileSource = "connector.class=org.apache.kafka.connect.file.FileStreamSourceConnector\n"
	transforms = "org.apache.kafka.connect.transforms."
)

// connectWorker is Apache Kafka's standalone worker. Each connector has a file of its own name.
type connectWorker struct {
	*process
	dir string
}

// startConnect takes each connector's properties, by name. The worker has those that the manual gives.
func (w *world) startConnect(dir string, connectors map[string]string) connectWorker {
	page, err := os.ReadFile("../docs/connect.md")
	must(w.t, err)
	_, documented, _ := strings.Cut(string(page), "```properties\n")
	documented, _, _ = strings.Cut(documented, "```")
	args := []string{"connect"}
	add := func(name, properties string) {
		args = append(args, filepath.Join(dir, name+".properties"))
		must(w.t, os.WriteFile(args[len(args)-1], []byte(properties), 0o600))
	}
	add("worker", fmt.Sprintf("%sbootstrap.servers=%s\noffset.storage.file.filename=%s/offsets\n", documented, strings.Join(w.brokers, ","), dir)+
		"listeners=http://127.0.0.1:0\nplugin.discovery=service_load\noffset.flush.interval.ms=200\n")
	for name, properties := range connectors {
		// Only topics are expanded, since the names of Java's classes have dollars too.
		properties = strings.ReplaceAll("name=$"+name+"\n"+properties, "=$", w.expand("=$"))
		add(name, properties+"\nfile="+filepath.Join(dir, name))
	}
	cmd := w.script(args...)
	cmd.Env = append(cmd.Environ(), "TZ=UTC")
	return connectWorker{w.launch(cmd), dir}
}

// delivered waits until a sink has written so many lines, which are as Java prints each value.
func (c connectWorker) delivered(sink string, n int) (lines []string) {
	c.world.t.Helper()
	c.await(fmt.Sprintf("sink %s has %d lines", sink, n), func() bool {
		if strings.Contains(c.stderr.String(), "Task is being killed") {
			c.world.t.Fatalf("a connector failed:\n%s", c.stderr.String())
		}
		text, _ := os.ReadFile(filepath.Join(c.dir, sink)) // it may not be there yet
		lines = strings.Split(string(text), "\n")
		lines = lines[:len(lines)-1]
		return len(lines) >= n
	})
	return lines
}

func (c connectWorker) delivers(sink string, want ...string) {
	c.world.t.Helper()
	sameRows(c.world.t, "the file of sink "+sink, c.delivered(sink, len(want)), want)
}

// One worker serves every case, since starting it is most of the time.
func TestKafkaConnect(t *testing.T) {
	w := newWorld(t)
	w.script()
	for _, topic := range []string{"$clicks", "$samples", "$typed", "$copy", "$keys", "$lines"} {
		w.create(topic, 1)
	}
	w.create("$rare", 1, "cleanup.policy", "compact")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "source"), []byte("2025-03-10 10:00:05.123\n"), 0o600))

	worker := w.startConnect(dir, map[string]string{
		"typed": fileSink + "topics=$typed\nkey.converter=org.apache.kafka.connect.converters.LongConverter\n" +
			"transforms=t\ntransforms.t.type=" + transforms + "TimestampConverter$Value\ntransforms.t.field=t\ntransforms.t.target.type=unix",
		"rare":        fileSink + "topics=$rare\ntransforms=k\ntransforms.k.type=" + transforms + "ExtractField$Key\ntransforms.k.field=s",
		"keys":        fileSink + "topics=$keys",
		"committed":   fileSink + "topics=$copy",
		"uncommitted": fileSink + "topics=$copy\nconsumer.override.isolation.level=read_uncommitted",
		"source": fileSource + "topic=$lines\ntransforms=hoist,key,time\n" +
			"transforms.hoist.type=" + transforms + "HoistField$Value\ntransforms.hoist.field=at\n" +
			"transforms.key.type=" + transforms + "ValueToKey\ntransforms.key.fields=at\n" +
			"transforms.time.type=" + transforms + "TimestampConverter$Value\ntransforms.time.field=at\n" +
			"transforms.time.target.type=Timestamp\ntransforms.time.format=yyyy-MM-dd HH:mm:ss.SSS",
	})

	const script = `
		CREATE STREAM $samples (s STRING, b BOOLEAN, i BIGINT, f DOUBLE, n NUMBER, d DECIMAL(38,2), t TIMESTAMP, j JSON,
			st STRUCT<at TIMESTAMP, d DECIMAL(3,1)>, a ARRAY<BIGINT>, m MAP<STRING, STRING>);
		SET format = 'connect-json';
		CREATE STREAM $typed WITH (key = 'i', key_format = 'long');
		INSERT INTO $typed SELECT *, t - st.at AS took FROM $samples;
		CREATE STREAM $rare WITH (key_format = 'connect-json');
		INSERT INTO $rare SELECT s, d, COUNT(*) AS n FROM $samples WHERE b GROUP BY s, d HAVING COUNT(*) < 2;`
	const copied = declareClicks + "CREATE STREAM $copy WITH (format = 'connect-json'); INSERT INTO $copy SELECT word, num FROM $clicks;"
	const sample = `{"s":"größe \"x\"","b":true,"i":9007199254740993,"f":0.1,"n":12,"d":-123456789012345678901234567890.50,"t":"2025-03-10T10:00:05.123Z",` +
		`"j":{"k":[1]},"st":{"at":"2025-03-10T10:00:04Z","d":1.5},"a":[1,null],"m":{"k":"v"}}`
	w.produce(w.record("$samples", 0, sample), w.record("$samples", 0, `{}`))
	w.catchUp(script)
	w.produce(w.record("$samples", 0, sample))
	w.catchUp(script)
	for _, r := range w.consume("$rare") { // the file sink prints only values
		w.produce(&kgo.Record{Topic: w.expand("$keys"), Value: r.Key})
	}

	network := w.throughProxy()
	p := w.start(copied)
	p.commits("$copy", "$clicks")
	network.set(faults{loseCommit: true})
	w.feed(200)
	p.says("recovering from the last commit").commits("$copy", "$clicks")
	p.stop()

	const typed = `Struct{s=größe "x",b=true,i=9007199254740993,f=0.1,n=12.0,d=-123456789012345678901234567890.50,t=1741600805123,` +
		`j={"k":[1]},st=Struct{at=Mon Mar 10 10:00:04 UTC 2025,d=1.5},a=[1, null],m={k=v},took=1123}`
	const key = `Struct{s=größe "x",d=-123456789012345678901234567890.50`
	worker.delivers("typed", typed, "Struct{}", typed)
	worker.delivers("rare", key+",n=1}", "null")
	worker.delivers("keys", key+"}", key+"}")

	var clicks []string
	for _, c := range w.clicks {
		clicks = append(clicks, fmt.Sprintf("Struct{word=%s,num=%d}", c.word, c.num))
	}
	worker.delivered("uncommitted", len(clicks)+1) // so there are aborted rows to leave out
	if got := worker.delivered("committed", len(clicks)); !slices.Equal(got, clicks) {
		t.Errorf("the sink that reads committed rows wrote\n%q, want\n%q", got, clicks)
	}

	worker.await("the source has written", func() bool { return w.ends("$lines")[0] > 0 })
	read := w.finish("CREATE STREAM $lines WITH (format = 'connect-json', key_format = 'connect-json'); SELECT *, _key FROM $lines")
	sameRows(t, "what weir read", read.printed(), []string{`{"at":"2025-03-10T10:00:05.123Z","_key":{"at":"2025-03-10 10:00:05.123"}}`})
}
