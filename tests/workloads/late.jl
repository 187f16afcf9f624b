# Two threads, of which one has three times the work; or with `litter`, one that only allocates.
@noinline function usual_work(x)
    for _ in 1:3_000_000
        x = x * 31 + (x >>> 7)
    end
    x
end

@noinline function slow_task(x)
    for _ in 1:6_000_000
        x = x * 17 + (x >>> 5)
    end
    x
end

function round!(results)
    Threads.@threads :static for i in 1:2
        results[i] = usual_work(results[i])
        i == 2 && (results[i] = slow_task(results[i]))
    end
end

@noinline function litter!(kept)
    for i in eachindex(kept)
        kept[i] = [Ref(i)]
    end
end

function main(litters, seconds)
    results, kept = [1, 2], Vector{Any}(undef, 300_000)
    litters ? litter!(kept) : round!(results)
    println("ready")
    flush(stdout)
    until = time() + seconds
    while time() < until
        litters ? litter!(kept) : round!(results)
    end
end

main(ARGS[1] == "litter", parse(Float64, ARGS[2]))
