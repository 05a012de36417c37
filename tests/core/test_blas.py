from threadpoolctl import ThreadpoolController, threadpool_limits

from foodcurate.core.blas import limit_blas_threads


def get_blas_thread_counts():
    return {
        library["num_threads"] for library in ThreadpoolController().select(prefix="libscipy_openblas").info()
    }


def test_limit_blas_threads_overlapping_callers_holds_until_last_exit():
    first_limit, second_limit = limit_blas_threads(), limit_blas_threads()
    with threadpool_limits(2):
        first_limit.__enter__()
        with second_limit:
            first_limit.__exit__(None, None, None)
            assert get_blas_thread_counts() <= {1}
        assert get_blas_thread_counts() <= {2}
