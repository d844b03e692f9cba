package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/registry"
)

func addRegistry(cmd *cobra.Command) {
	cmd.Flags().StringArray("schema-registry", nil, "the `URL` of a Schema Registry, or several with commas between, for Avro, Protobuf and JSON Schema")
}

func registryURLs(cmd *cobra.Command) string {
	return strings.Join(flagValues(cmd.Flags().Lookup("schema-registry")), ",")
}

// findRegistry is nil if neither the flag nor the properties name one.
func findRegistry(cmd *cobra.Command) (*registry.Client, error) {
	client, err := registry.New(registryURLs(cmd), properties.FromMap(propertiesOf(cmd).values), nil)
	if err != nil {
		return nil, mistake{err}
	}
	return client, nil
}

// schemaFlags are how weir produce writes values that have a schema.
type schemaFlags struct{ format, path, message string }

func (f *schemaFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "value-format", "", "the `FORMAT` to write in: avro, protobuf or json-schema, with the topic's latest schema; or connect-json (default: JSON)")
	cmd.Flags().StringVar(&f.path, "schema", "", "an .avsc or .proto `FILE` to write with, registered if there is a Schema Registry")
	cmd.Flags().StringVar(&f.message, "message", "", "the `NAME` of the Protobuf message to write (default: the schema's first)")
}

// wraps reports whether the values go in Kafka Connect's envelope.
func (f *schemaFlags) wraps() bool { return f.format == format.ConnectJSON }

// writer is nil if the values are to stay JSON, in an envelope or not.
func (f *schemaFlags) writer(cmd *cobra.Command, topic string, notice func(string)) (w *format.Writer, err error) {
	spec := format.Spec{Name: cmp.Or(f.format, format.OfFile(f.path)), Message: f.message, Subject: topic + "-value"}
	if *f == (schemaFlags{}) || *f == (schemaFlags{format: format.JSON}) || *f == (schemaFlags{format: format.ConnectJSON}) {
		return nil, nil
	} else if f.wraps() {
		return nil, mistakef("--value-format connect-json takes its schema from the input, and so no --schema or --message")
	} else if !spec.HasSchema() {
		return nil, mistakef("--value-format: expected avro, protobuf, json-schema or connect-json, found %q", f.format)
	}
	if f.path != "" {
		sources, err := format.Load(spec.Name, f.path, func(path string) (string, error) { return format.ReadFile(lines.Host{}, path) })
		if err == nil {
			spec.Local, err = format.Parse(spec.Name, sources)
		}
		if err != nil {
			return nil, mistakef("--schema: %w", err)
		}
	}
	client, err := findRegistry(cmd)
	if err != nil {
		return nil, err
	} else if client == nil && spec.Local == nil {
		return nil, mistakef("--value-format %s needs --schema-registry URL, or --schema FILE", spec.Name)
	}
	defer client.Close()
	err = registry.Wait(cmd.Context(), notice, func() (err error) {
		w, err = client.Feeder(cmd.Context(), spec, nil)
		return err
	})
	if err != nil && cmd.Context().Err() == nil {
		return nil, mistake{err}
	}
	return w, err
}
