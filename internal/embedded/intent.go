package embedded

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	commitFile = "commit.intent" // a byte that is 1 if the rest counts, a producer's id and its epoch
	deleteFile = "delete.intent" // topic ids
	commitSize = 1 + 8 + 2
	idSize     = 16

	// kfake keeps a hook's last request from every connection, closed or not, until the hook is dropped.
	hookLife = 1000
)

// producer is one life of a transactional producer.
type producer struct {
	id    int64
	epoch int16
}

// intents notes each commit and deletion before kfake starts on it, so that the next start can finish
// it. kfake handles one request at a time, hooks included, so only the latest can be unfinished.
type intents struct {
	dir     string
	commit  *os.File
	noted   bool // the commit file names a producer
	cluster *kfake.Cluster
}

func openIntents(dir string) (*intents, error) {
	commit, err := os.OpenFile(filepath.Join(dir, commitFile), os.O_CREATE|os.O_RDWR, 0o600)
	return &intents{dir: dir, commit: commit}, err
}

func (in *intents) close() { _ = in.commit.Close() }

// lastCommit returns the producer whose open records, if it has any, were being committed.
func (in *intents) lastCommit() producer {
	var b [commitSize]byte
	if n, _ := in.commit.ReadAt(b[:], 0); n < commitSize || b[0] != 1 {
		return producer{id: -1}
	}
	return producer{int64(binary.BigEndian.Uint64(b[1:])), int16(binary.BigEndian.Uint16(b[9:]))}
}

// takeOver finishes the last deletion and starts to watch a cluster that has no clients yet.
func (in *intents) takeOver(cluster *kfake.Cluster) error {
	in.cluster = cluster
	ids, err := os.ReadFile(filepath.Join(in.dir, deleteFile))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for id := range slices.Chunk(ids[:len(ids)/idSize*idSize], idSize) {
		if topic := cluster.TopicIDInfo([idSize]byte(id)); topic != nil {
			if err := cluster.DeleteTopic(topic.Topic); err != nil {
				return err
			}
		}
	}
	before(cluster, in.noteCommit)
	before(cluster, in.noteDeletion)
	before(cluster, in.createOnFirstUse)
	return in.forgetCommit()
}

// before runs a hook ahead of every request of its type. If it fails, the client is disconnected instead.
func before[R kmsg.Request](cluster *kfake.Cluster, hook func(R) error) {
	var kind R
	calls := 0
	cluster.ControlKey(kind.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if calls++; calls == hookLife {
			cluster.DropControl()
			before(cluster, hook)
		}
		err := hook(request.(R))
		return nil, err, err != nil
	})
}

func (in *intents) noteCommit(request *kmsg.EndTxnRequest) error {
	if !request.Commit {
		return nil
	}
	note := binary.BigEndian.AppendUint64([]byte{1}, uint64(request.ProducerID))
	if _, err := in.commit.WriteAt(binary.BigEndian.AppendUint16(note, uint16(request.ProducerEpoch)), 0); err != nil {
		return err
	}
	if in.noted {
		return nil
	}
	// The note must be gone before the producer's next transaction has any records.
	in.noted = true
	in.cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		if err := in.forgetCommit(); err != nil {
			in.cluster.KeepControl()
			return nil, err, true
		}
		in.cluster.DropControl()
		return nil, nil, false
	})
	return nil
}

func (in *intents) forgetCommit() error {
	_, err := in.commit.WriteAt(make([]byte, commitSize), 0)
	in.noted = err != nil
	return err
}

// noteDeletion is needed because kfake removes a topic's files before it forgets the topic.
// Ids are never used again, so the note can stay.
func (in *intents) noteDeletion(request *kmsg.DeleteTopicsRequest) error {
	var ids []byte
	names := slices.Clone(request.TopicNames)
	for _, t := range request.Topics {
		if t.Topic == nil {
			ids = append(ids, t.TopicID[:]...)
		} else {
			names = append(names, *t.Topic)
		}
	}
	for _, name := range names {
		if topic := in.cluster.TopicInfo(name); topic != nil {
			ids = append(ids, topic.TopicID[:]...)
		}
	}
	return os.WriteFile(filepath.Join(in.dir, deleteFile), ids, 0o600)
}

// createOnFirstUse stands in for kfake's own automatic creation, which does not save the topic.
func (in *intents) createOnFirstUse(request *kmsg.MetadataRequest) error {
	for _, t := range request.Topics {
		if request.AllowAutoTopicCreation && t.Topic != nil && in.cluster.TopicInfo(*t.Topic) == nil {
			_ = in.cluster.CreateTopic(*t.Topic, 1, nil) // if refused, the answer says that the topic is unknown
		}
	}
	return nil
}
