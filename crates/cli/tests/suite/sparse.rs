//! Documents and ratings, each job in a process of its own.

use crate::Folder;

/// Users of even numbers like and mostly rate the items of even numbers, and the others the rest.
fn with_ratings() -> Folder {
    let (folder, mut files) = (Folder::new(), [String::new(), String::new()]);
    for (user, item) in (0..120u64).flat_map(|user| (0..40).map(move |item| (user, item))) {
        let (noise, is_liked) = (
            (user * 40 + item + 1)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(23)
                .wrapping_mul(0x2545_f491_4f6c_dd1d)
                >> 40,
            (user + item) % 2 == 0,
        );
        if noise % 100 < if is_liked { 70 } else { 15 } {
            let stars = if is_liked { 4.5 } else { 0.0 } + 0.5 * (noise / 100 % 2) as f64;
            files[usize::from(noise / 200 % 8 == 0)] += &format!("u{user}::0{item}::{stars}\n");
        }
    }
    folder.write("train.dat", &files[0]);
    folder.write("test.dat", &files[1]);
    folder.succeed("train train.dat -o films --kind ratings --hidden 8");
    folder
}

fn column(csv: &str, at: usize) -> Vec<&str> {
    csv.lines().skip(1).map(|line| line.split(',').nth(at).unwrap()).collect()
}

#[test]
fn ratings_are_predicted_and_items_recommended_by_their_own_ids() {
    let folder = with_ratings();
    let result = folder.json("evaluate films test.dat");
    let ratio =
        |key: &str| result[key].as_f64().unwrap() / result["baseline"][key].as_f64().unwrap();
    assert!(ratio("rmse") < 0.5 && ratio("mae") < 0.5 && ratio("ndcg_at_10") > 1.2, "{result}");

    folder.write(
        "titles.csv",
        (0..40).map(|item| format!("0{item},=Film {item}\n")).collect::<String>(),
    );
    let (list, seen) = (
        folder.succeed("recommend films --user u7 -n 3 --titles titles.csv").stdout,
        String::from_utf8(folder.read("train.dat")).unwrap(),
    );
    assert!(
        list.starts_with("user,rank,item,score,title\nu7,1,0")
            && column(&list, 1) == ["1", "2", "3"]
    );
    for (item, title) in column(&list, 2).into_iter().zip(column(&list, 4)) {
        assert!(
            item.parse::<u32>().unwrap() % 2 == 1 && !seen.contains(&format!("u7::{item}::")),
            "{list}"
        );
        assert_eq!(title, format!("'=Film {}", &item[1..]));
    }
    assert_eq!(folder.succeed("recommend films -n 2").stdout.lines().count(), 241);
    let new = folder
        .succeed(&format!(
            "recommend films -n 4{}",
            (0..8).map(|it| format!(" --rated 0{}", 2 * it)).collect::<String>()
        ))
        .stdout;
    assert!(column(&new, 2).iter().all(|item| item.parse::<u32>().unwrap() % 2 == 0), "{new}");
    assert!(folder.succeed("recommend films --user nobody").stderr.contains("most popular"));

    folder.write("pairs.csv", "user,item\nu1,01\nnobody,01\nu1,none\n");
    let predicted = folder.succeed("predict films pairs.csv --probabilities");
    assert!(predicted.stderr.contains("1 have an unknown user and 1 an unknown item"));
    for line in predicted.stdout.lines().skip(1) {
        let numbers = Vec::from_iter(line.split(',').skip(2).map(|it| it.parse::<f64>().unwrap()));
        let mean: f64 =
            numbers[1..].iter().zip([0.0, 0.5, 4.5, 5.0]).map(|(share, level)| share * level).sum();
        assert!(
            (mean - numbers[0]).abs() < 1e-4
                && (numbers[1..].iter().sum::<f64>() - 1.0).abs() < 1e-5
        );
    }
    for (line, status, part) in [
        ("sample films", 1, "a model of ratings"),
        ("evaluate films test.dat --ais-steps 10", 2, "no likelihood"),
        ("recommend model", 1, "needs a model of ratings"),
        ("train train.dat -o films --kind ratings --method pt", 2, "no persistent chains"),
    ] {
        let outcome = folder.run(line);
        assert!(
            outcome.status == status && outcome.stderr.contains(part),
            "{line}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn test_ratings_never_reach_the_visible_layer() {
    let folder = with_ratings();
    let test = String::from_utf8(folder.read("test.dat")).unwrap();
    let errors = |lines: &str| {
        folder.write("some.dat", lines);
        let (predicted, result) = (
            folder.succeed("predict films some.dat").stdout,
            folder.json("evaluate films some.dat"),
        );
        let guesses =
            Vec::from_iter(column(&predicted, 2).iter().map(|it| it.parse::<f64>().unwrap()));
        let truths =
            lines.lines().map(|line| line.rsplit(':').next().unwrap().parse::<f64>().unwrap());
        let mae = truths.zip(&guesses).map(|(truth, guess)| (truth - guess).abs()).sum::<f64>()
            / guesses.len() as f64;
        assert!((mae - result["mae"].as_f64().unwrap()).abs() < 1e-6);
        guesses
    };
    // Neither the values of the test ratings nor the presence of the others change a guess.
    let all = errors(&test);
    assert_eq!(all, errors(&test.replace("::4.5", "::0").replace("::5\n", "::0.5\n")));
    assert_eq!(all[..1], errors(test.lines().next().unwrap()));

    // And the ranking that is measured is the one that is made without them.
    let (lists, mut recalls) = (folder.succeed("recommend films").stdout, Vec::new());
    let pairs = Vec::from_iter(test.lines().map(|line| Vec::from_iter(line.split("::"))));
    let listed = Vec::from_iter(column(&lists, 0).into_iter().zip(column(&lists, 2)));
    for own in pairs.chunk_by(|a, b| a[0] == b[0]) {
        recalls.push(
            own.iter().filter(|it| listed.contains(&(it[0], it[1]))).count() as f64
                / own.len() as f64,
        );
    }
    let found = folder.json("evaluate films test.dat")["recall_at_10"].as_f64().unwrap();
    assert!((found - recalls.iter().sum::<f64>() / recalls.len() as f64).abs() < 1e-9);
}

#[test]
fn pairs_without_ratings_are_ranked_alike_on_any_number_of_threads() {
    let folder = Folder::new();
    folder.write("clicks.tsv", "a\tx\na\ty\na\ty\nb\tx\nb\tz\n");
    for threads in [1, 3] {
        let said = folder
            .succeed(&format!("train clicks.tsv -o m{threads} --kind ratings --threads {threads}"))
            .stderr;
        assert!(
            said.contains("1 pairs are repeats") && said.contains("implicit feedback"),
            "{said}"
        );
    }
    assert_eq!(folder.read("m1"), folder.read("m3"));
    assert_eq!(column(&folder.succeed("recommend m1").stdout, 2), ["z", "y"]);
    assert!(folder.run("predict m1 clicks.tsv").stderr.contains("it recommends"));
}

#[test]
fn plain_text_gives_topics_from_empty_documents_to_very_long_ones() {
    let folder = Folder::new();
    let topics = [["goal", "match", "team", "coach"], ["oven", "flour", "salt", "crème"]];
    let line = |row: usize, length: usize| {
        Vec::from_iter((0..length).map(|at| topics[row % 2][(at * at / 3 + row / 2) % 4])).join(" ")
            + "\n"
    };
    folder.write("posts.txt", (0..80).map(|row| line(row, row % 11)).collect::<String>());
    folder.succeed("train posts.txt -o topics --kind counts --hidden 4 --updates 600 --gibbs-steps 3 --learning-rate 0.03");
    let result = folder.json("evaluate topics posts.txt");
    assert!(
        result["perplexity"].as_f64().unwrap() < 5.5
            && result["baseline"]["perplexity"].as_f64().unwrap() > 7.5,
        "{result}"
    );
    let words = &folder.json("info topics")["top_words"][0];
    assert!(
        topics.iter().any(|topic| (0..4).all(|at| topic.contains(&words[at].as_str().unwrap()))),
        "{words}"
    );

    folder.write(
        "odd.txt",
        format!("\n{}{}", line(0, 100_000), line(1, 3).replace('\n', " zebra\n")),
    );
    let (scores, features) =
        (folder.csv("score topics odd.txt").1, folder.csv("transform topics odd.txt").1);
    assert!(scores[0][0].abs() < 1e-9 && (-2.5e5..-5e4).contains(&scores[1][0]), "{scores:?}");
    assert!(features[0] == [0.5; 4] && features[1].iter().all(|it| (0.0..=1.0).contains(it)));
    folder.succeed("train odd.txt -o long --kind counts --hidden 4 --updates 20");

    folder.succeed("sample topics -n 20 --length 30 -o new.txt");
    for document in String::from_utf8(folder.read("new.txt")).unwrap().lines() {
        let sporty = document.split(' ').filter(|word| topics[0].contains(word)).count();
        assert!(document.split(' ').count() == 30 && !(5..26).contains(&sporty), "{document}");
    }
    folder.write("zero.svm", "0 0:2 1:1\n1 1:3 2:1\n0 0:1 2:4");
    folder.succeed("train zero.svm -o zero --hidden 2 --updates 5");
    folder.succeed("sample zero -o drawn.svm");
    folder.succeed("sample zero -o drawn.csv");
    assert_eq!(folder.csv("transform zero drawn.svm"), folder.csv("transform zero drawn.csv"));
    folder.write("tfidf.svm", "0 1:0.5\n");
    assert!(folder.run("train tfidf.svm -o m --kind counts").stderr.contains("not tf-idf"));
    assert!(folder.run("impute topics posts.txt").stderr.contains("a model of counts has no"));
}

#[test]
fn many_words_get_no_more_than_64_topics_unasked() {
    let folder = Folder::new();
    let post = |row: usize| format!("0 {}:2 {}:1\n", 1 + row, 301 + row);
    folder.write("wide.svm", (0..300).map(post).collect::<String>());
    folder.succeed("train wide.svm -o topics --updates 1 --valid 0");
    assert_eq!(folder.csv("transform topics wide.svm").1[0].len(), 64);
}
