package receipts_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/store/receipts"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAPageOfLargeReceiptsEndsEarlyAndLosesNone(t *testing.T) {
	pool := testenv.Pool(t, testenv.Database(t))
	actor := ids.New()
	var batch pgx.Batch
	for i := range 5 {
		receipts.QueueInsert(&batch, &receipts.Receipt{
			Command:   receipts.Command{Actor: actor, ID: strconv.Itoa(i)},
			Operation: "servers.create",
			InputHash: []byte{1},
			Result:    make([]byte, receipts.MaxPageBytes*2/3),
		})
	}
	if err := pool.SendBatch(t.Context(), &batch).Close(); err != nil {
		t.Fatal(err)
	}
	var after *receipts.Receipt
	for _, want := range []string{"43", "21", "0"} {
		page, err := receipts.Latest(t.Context(), pool, actor, after, 100)
		got := ""
		for _, after = range page {
			got += after.ID
		}
		if err != nil || got != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
}
