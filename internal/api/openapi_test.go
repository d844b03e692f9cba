package api

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/weir/weir/internal/api/apitest"
)

func TestDescriptionHasExactlyTheRoutes(t *testing.T) {
	described, served := map[string]string{}, map[string]string{}
	summary := func(parameters []string, streams, open bool) string {
		return string(encode([]any{slices.Sorted(slices.Values(parameters)), streams, open}))
	}
	for path, item := range apitest.Load(t, openAPI).Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, p := range operation.Parameters {
				if p.Value.In == "query" {
					names = append(names, p.Value.Name)
				}
			}
			described[method+" "+path] = summary(names, operation.Responses.Status(200).Value.Content["text/event-stream"] != nil, operation.Security != nil)
		}
	}
	for _, r := range routes {
		served[r.pattern()] = summary(r.parameters, r.streams, guarded(r.path) == probe)
	}
	same(t, described, served)
}

func TestDocumentsMatchTheirSchemas(t *testing.T) {
	schemas := apitest.Load(t, openAPI).Components.Schemas
	seen := map[string]bool{"Events": true, "Row": true, "DeadLetter": true, "Time": true}
	var match func(place string, goType reflect.Type, schema *openapi3.Schema)
	match = func(place string, goType reflect.Type, schema *openapi3.Schema) {
		want := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
			reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object"}[goType.Kind()]
		switch {
		case goType.Kind() == reflect.Pointer:
			same(t, schema.Nullable, goType.Elem().Kind() == reflect.String)
			match(place, goType.Elem(), schema)
			return
		case goType == reflect.TypeFor[json.RawMessage]():
			want = "object"
		case goType == reflect.TypeFor[Time]():
			same(t, schema.Format, "date-time")
		case goType.Kind() == reflect.Slice && schema.Items != nil:
			match(place+"[]", goType.Elem(), schema.Items.Value)
		case goType.Kind() == reflect.Struct:
			seen[strings.ToUpper(goType.Name()[:1])+goType.Name()[1:]] = true
			names := fieldNames(goType)
			same(t, slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(slices.Values(names)))
			for i, name := range names {
				if optional := strings.HasSuffix(goType.Field(i).Tag.Get("json"), ",omitempty"); optional == slices.Contains(schema.Required, name) {
					t.Errorf("%s.%s: omitempty and required are both %v", place, name, optional)
				}
				if property := schema.Properties[name]; property != nil {
					match(place+"."+name, goType.Field(i).Type, property.Value)
				}
			}
		}
		if !schema.Type.Is(want) {
			t.Errorf("%s is %v, want %s", place, schema.Type, want)
		}
	}
	for name, document := range map[string]any{
		"Info": Info{}, "Cluster": Cluster{}, "Report": Report{}, "Health": health{}, "QueryList": queryList{}, "SampleList": sampleList{}, "DeadLetterList": deadLetterList{}, "StreamList": streamList{},
		"Question": Question{}, "Plans": Plans{}, "Scale": Scale{},
		"Inspection": Inspection{}, "Script": Script{}, "Selection": Selection{}, "Outcome": Outcome{}, "Posted": Posted{}, "ErrorDocument": errorDocument{},
	} {
		match(name, reflect.TypeOf(document), schemas[name].Value)
	}
	same(t, slices.Sorted(maps.Keys(seen)), slices.Sorted(maps.Keys(schemas)))
	same(t, string(encode(schemas["Query"].Value.Properties["state"].Value.Enum)), string(encode(append(states, Unknown))))
}

// Every route is called through the client, with the traffic held to the description and the documents compared at both ends.
func TestEveryRoute(t *testing.T) {
	f, ctx := &fake{queries: []Query{someQuery}}, t.Context()
	checker := apitest.NewChecker(t, openAPI, NewHandler(f, Options{Token: "secret", Loopback: true}))
	c := connect(t, checker, "secret")
	gives := func(want any) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			must(t, err)
			same(t, got, want)
		}
	}

	must(t, c.Ready(ctx))
	gives(someInfo)(c.Info(ctx))
	gives(f.queries)(c.Queries(ctx))
	gives(Cluster{[]Node{someNode}, 3})(c.Nodes(ctx))
	gives(someReport)(c.Report(ctx, "r"))
	f.expect(t, "r")
	refused(t, ask(checker, "GET /v1/queries/q/windows?node=other", "", "Authorization: Bearer secret"), 409, "reaches server n1")
	gives(someQuery)(c.Query(ctx, "q"))
	f.expect(t, "q")
	gives(someSamples)(c.Samples(ctx, "h"))
	f.expect(t, "h")
	gives(someLetters)(c.DeadLetters(ctx, "q", 0))
	f.expect(t, "q", DefaultDeadLetters)
	gives(someLetters)(c.DeadLetters(ctx, "q", MaxDeadLetters))
	f.expect(t, "q", MaxDeadLetters)
	for _, o := range []InspectOptions{{}, {Keys: []string{"a b&c", "word=é;%"}, Limit: MaxInspectRows, Panes: true, Stage: 2}} {
		gives(someInspection)(c.Inspect(ctx, "q", o))
		f.expect(t, "q", o)
	}
	gives(someScale)(c.Scale(ctx))
	for _, q := range []Question{{Query: "q"}, {"SELECT 1", map[string]string{"a": "b"}, "", 1.5, 2, 3, 4, 5, 6, 7, true}} {
		gives(somePlans)(c.Plans(ctx, q))
		f.expect(t, q)
	}
	script := Script{SQL: "SHOW QUERIES", Set: map[string]string{"a": "b"}, DryRun: true, Reset: true, Force: true}
	gives(someOutcome)(c.Submit(ctx, script))
	f.expect(t, script)
	for _, control := range []Control{
		{Verb: Pause, Queries: []string{"a", "b", "c,d"}}, {Verb: Resume, Queries: []string{"a"}, AcceptLoss: true},
		{Verb: Reset, Queries: []string{"a"}, Downstream: true}, {Verb: Drop, Queries: []string{"a"}, Force: true}, {Verb: Drop, Queries: []string{"a"}, Downstream: true},
	} {
		gives(someOutcome)(c.Control(ctx, control))
		f.expect(t, control)
	}
	var selected, followed []Event
	selection := Selection{SQL: "SELECT 1", Set: script.Set, Inputs: map[string]string{"s": "s.csv"}, Until: "end", Bounds: true}
	must(t, c.Select(ctx, selection, collect(&selected)))
	f.expect(t, selection)
	must(t, c.Results(ctx, "q", MaxLastRows, collect(&followed)))
	f.expect(t, "q", MaxLastRows)
	same(t, [][]Event{selected, followed}, [][]Event{someEvents, someEvents})
	gives([]Stream{someStream})(c.Streams(ctx))
	gives(someStream)(c.Stream(ctx, "s"))
	f.expect(t, "s")
	gives(Posted{"s", 2})(c.Post(ctx, "s", "id", [][]byte{[]byte(`{"id": 1}`), []byte(`{}`)}))
	f.expect(t, "s", "id", "{\"id\":1}\n{}\n")
	gives(Posted{"s", 0})(c.Post(ctx, "s", "", nil))
	for _, path := range []string{"/v1/openapi.yaml", "/metrics", "/healthz"} {
		same(t, ask(checker, "GET "+path, "", "Authorization: Bearer secret").Code, 200)
	}
	same(t, checker.Untried(), []string(nil))

	for _, code := range append(slices.Collect(maps.Keys(statuses)), Internal) {
		want := &Error{code, "message", 1, 2, "cause", "fix"}
		f.hook = func(context.Context) error { return want }
		refused(t, ask(checker, "GET /v1/queries/q", "", "Authorization: Bearer secret"), code.status(), "message")
		if code != Unauthorized {
			_, err := c.Query(ctx, "q")
			same(t, err, want)
			same(t, c.Select(ctx, selection, discard), want)
		}
	}
}
