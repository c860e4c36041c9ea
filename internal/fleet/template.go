package fleet

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// templateVersion rises with each change of the mapping. No release replaces a later one's template.
const templateVersion = 1

// sums names the fields of [ledger.Totals], in order.
var sums = reflect.VisibleFields(reflect.TypeFor[ledger.Totals]())

// mapping indexes only what a query needs. All else stays in the source, so recorded text adds no field.
func mapping() object {
	var (
		found   = object{"type": "keyword", "doc_values": false}
		grouped = object{"type": "keyword"}
		summed  = object{"type": "long", "index": false}
		instant = object{"type": "date"}
	)
	fields := object{
		"timestamp": instant, "gateway.id": grouped, "gateway.name": grouped, "severity": grouped,
		"event.id": found, "event.replaces": found, "event.action": grouped, "tool.name": grouped,
		"session.id": grouped, "turn.id": grouped, "turn.trigger": grouped, "turn.job": grouped,
		"gen_ai.agent.id": grouped, "gen_ai.conversation.id": grouped, "sender.name": grouped,

		"index.position": object{"type": "long"}, "index.order": summed, "index.sources": object{"type": "short"},
		"index.scope": object{"type": "keyword", "index": false}, "index.asker": grouped, "index.content": object{"type": "boolean"},
		"index.short": found, "index.senders": found, "index.channel": found, "index.chats": found, "index.models": found, "index.paths": found,
		"index.text": object{"type": "text", "analyzer": "trigrams", "norms": false},

		"checkpoint.id": grouped,
	}
	for _, sum := range sums {
		fields["index.totals."+sum.Name] = summed
	}
	return object{"dynamic": false, "properties": fields}
}

// install adds the index template, unless the cluster has it. The settings that an
// operator may choose are a component of it, which is made once and never replaced.
func (c *Cluster) install(ctx context.Context) error {
	answer, err := c.call(ctx, http.MethodGet, "_index_template/"+c.prefix+"?filter_path=index_templates.index_template.version", nil)
	if gjson.GetBytes(answer, "index_templates.0.index_template.version").Int() >= templateVersion {
		return nil
	} else if err != nil && !isAnswer(err, http.StatusNotFound) {
		return err
	}
	choices := c.prefix + ".settings"
	if _, err = c.call(ctx, http.MethodGet, "_component_template/"+choices, nil); isAnswer(err, http.StatusNotFound) {
		_, err = c.call(ctx, http.MethodPut, "_component_template/"+choices, object{"template": object{"settings": object{
			"number_of_shards": 1, "auto_expand_replicas": "0-1", "codec": "best_compression",
		}}})
	}
	if err == nil {
		_, err = c.call(ctx, http.MethodPut, "_index_template/"+c.prefix, object{
			"version": templateVersion, "index_patterns": []string{c.prefix + ".*"}, "priority": 200, "composed_of": []string{choices},
			"template": object{"mappings": mapping(), "settings": object{
				"max_regex_length": 20_000,
				"analysis": object{
					"analyzer":  object{"trigrams": object{"tokenizer": "trigrams"}},
					"tokenizer": object{"trigrams": object{"type": "ngram", "min_gram": gram, "max_gram": gram}},
				},
			}},
		})
	}
	if err != nil {
		return fmt.Errorf("adding the index template: %w", err)
	}
	return nil
}
